#!/usr/bin/env bash
# Runs the program with flags, as its users do, and checks its numbers, files and refusals.
source "$(dirname "$0")/checks.sh"

# NIST's certified coefficients, however the file was saved.
longley() {
  fit - --target totemp --model mle --save m.json "$@"
  near 1e-12 "$(coefficients)" -3482258.63459582 15.0618722713733 -0.0358191792925910 -2.02022980381683 \
    -1.03322686717359 -0.0511041056535807 1829.15146461355
  has out 'of 16 observations'
}
longley <longley.csv
has out gnpdefl
longley < <(printf '\xef\xbb\xbf' && sed 's/$/\r/' longley.csv)
longley < <(printf %s "$(tr '\n' '\r' <longley.csv)")
longley < <(sed 's/[^,]*/" & "/g' longley.csv)
longley < <(sed 's/,/ , /g; s/$/\n\n,,,,,,/' longley.csv | tr a-z A-Z)
longley < <(sed 's/$/,,/' longley.csv)
longley --separator tab < <(tr , '\t' <longley.csv)
longley --separator ';' --decimal-comma < <(tr ,. ';,' <longley.csv)
longley --skip 2 < <(printf 'A "title\r\n\r\n' && cat longley.csv)
longley < <(cat longley.csv && printf '1,,1,1,1,1,1\nNA,1,1,1,1,1,1\n')
has err "left out 2 of 18 rows for an empty or NA cell, 1 in 'gnpdefl', 1 in 'totemp'"

# By hand: Sxx = 5, Sxy = 7 and RSS = 0.2, about the means 1.5 and 3.
printf 'x,y\n0,1\n1,2\n2,4\n3,5\n' >line.csv
printf 'x\n1.5\n' >middle.csv
middle=(line.csv --target y --predict middle.csv --output p.csv --save m.json)
fit "${middle[@]}" --model mle
near 1e-9 "$(coefficients) $(last_interval)" 0.9 1.4 3 1.478782539 4.521217461 # 3 -+ t(2) sqrt(0.1 (1 + 1/4))
fit "${middle[@]}" --model map --prior-sd 1 --noise-sd 3
near 1e-9 "$(coefficients) $(last_interval)" 2.25 0.5 3 -2.879891954 8.879891954 # The slope is 7 / (5 + 9).
fit "${middle[@]}" --model bayes --prior-sd 1 --noise-sd 3 --level 0.5
near 1e-9 "$(coefficients) $(last_interval)" 2.25 0.5 3 0.7376926027 5.262307397
fit "${middle[@]}" --model evidence # The noise is RSS / 2, and the slope shrinks by 1 - 0.1 / 9.8.
near 1e-6 "$(coefficients)" 0.9214285714 1.385714286
# The default is that of a formula, which is printed. Its summary has tests.
fit - --target y --save m.json <<<$'x,y\n1,2\n2,5\n3,1\n4,6\n5,3'
near 1e-12 "$(coefficients)" 2.5 0.3
has out 'y ~ .'
has out 'R-squared: 0.0523256'
near 1e-3 "$(awk '$1 == "x" { print $NF }' out)" 0.711
fit - --target y <<<$'x,z,y\n1,3,0.1\n2,1,0.2\n3,7,0.3\n4,2,0.4\n7,1,0.7'
! grep -q 'e-' out || fail "an exact fit shows its rounding"
printf 'x,y,w\n0,1,1\n0,5,3\n1,7,2\n9,9,0\n' >weighted.csv
fit weighted.csv --target y --weights w --model mle --save m.json
near 1e-12 "$(coefficients)" 4 3
has err 'left out 1 of 4 rows for a weight of 0'

# A new row has its own weight, if the file gives one. R: predict(lm(y ~ x, weights = w), new, "prediction", weights = 4)
printf '%s\n' x,y,w 1,2.3,1 2,3.8,0 3,6.4,2 4,7.7,0 5,10.3,4 6,11.8,1 7,14.4,3 8,15.7,2 >eight.csv
printf 'x,W\n9,0\n9,NA\n9,4\n' >heavy.csv
fit eight.csv --target y --weights w --model mle --save m.json --predict heavy.csv --output p.csv
near 1e-9 "$(last_interval)" 17.97347826 17.10267271 18.84428381
near 1e-9 "$(predicted)" 17.97347826 17.97347826 17.97347826
[[ $(grep -c ',,$' p.csv) == 2 ]] || fail "a row with no weight has an interval"
has err '2 of 3 rows have no interval'
fit --load m.json --predict heavy.csv --output first.csv
same first.csv p.csv
fit --load m.json --predict - --output p.csv <<<$'x,w\n9,1'
expected=$(last_interval)
fit --load m.json --predict - --output p.csv <<<$'x\n9'
near 0 "$(last_interval)" $expected
refused 1 "'-1' is negative" --load m.json --predict - --output p.csv <<<$'x,w\n9,-1'
fit eight.csv --target y --weights w --model map --prior-sd 1e9 --noise-sd 2 --predict heavy.csv --output p.csv
near 1e-9 "$(last_interval)" 17.97347826 16.01351428 19.93344225 # -+ 1.96 * 2 / sqrt(4)

# Whole numbers are decimal, and brackets are part of a name.
for flags in '--polynomial @' '--season 1 @' '--full-season 1 @' '--spline 1958 2002 @'; do
  fit co2.csv --target co2 --inputs decimal_year --model mle ${flags/@/10}
  mv out first.txt
  fit co2.csv --target co2 --inputs decimal_year --model mle ${flags/@/010}
  same first.txt out
  refused 2 'not a whole number' co2.csv --target co2 ${flags/@/0x10}
done
longley --skip 010 < <(seq 10 && cat longley.csv)
printf 'm,[m],"[a,b]",y\n5,0,0,1\n3,1,0,3\n8,0,1,4\n1,1,1,6\n' >brackets.csv
fit brackets.csv --inputs '[m]' '[a,b]' --target y --model mle --save m.json
near 1e-12 "$(coefficients)" 1 2 3
fit brackets.csv --inputs '[a,b]' --inputs='[m]' --target y --model mle --save m.json
near 1e-12 "$(coefficients)" 1 3 2

# A column that varies only by rounding is a constant one.
awk -F, 'NR == 1 { print "x,c,y" } NR > 1 { print $1 ",0.3," $2 }' eight.csv >constant.csv
sed '4s/,0.3,/,0.30000000000000004,/; 6s/,0.3,/,0.30000000000000004,/; 8s/,0.3,/,0.30000000000000004,/' constant.csv >rounded.csv
printf 'x,c\n4,0.31\n' >beside.csv
for degree in 2 1; do
  fit constant.csv --target y --model evidence --polynomial $degree --predict beside.csv --output p.csv
  expected=$(last_interval)
  fit rounded.csv --target y --model evidence --polynomial $degree --predict beside.csv --output p.csv
  near 1e-7 "$(last_interval)" $expected
done
near 1e-3 "$(predicted)" 8.06

# The origin of an input does not change the default model.
for first in 0 2020 1700000000; do
  awk -v x="$first" 'BEGIN { print "x,y" } { printf "%.0f,%s\n", x++, $1 }' <(printf '%s\n' 1.1 1.8 5.3 9.9 17.2 25.7 37.3) >years.csv
  fit years.csv --target y --polynomial 2 --predict - --output p.csv <<<$'x\n'$((first + 7))
  near 1e-3 "$(predicted)" 50.2
  ((first > 0)) || expected=$(last_interval)
  near 1e-7 "$(last_interval)" $expected
done

# The units of an input do not change the default model.
fit longley.csv --target totemp --predict longley.csv --output p.csv
expected=$(predicted)
sed '2,$s/$/e-6/' longley.csv >units.csv
fit units.csv --target totemp --predict units.csv --output p.csv
near 1e-7 "$(predicted)" $expected

# A cubic in timestamps, over many blocks and buffers.
awk 'BEGIN { print "t,y"; for (i = 0; i < 70001; i++) printf "%.0f,%.0f\r\n", 1700000000 + i, i * i * i + 5e13 }' >far.csv
printf 't\n1700000010.5\n1700050000\n' >times.csv
for basis in '--polynomial 3' '--spline 1700000000 1700070000 4'; do
  fit far.csv --target y $basis --model mle --predict times.csv --output p.csv
  near 1e-13 "$(predicted)" 50000000001157.625 175e12
done
echo '1,?' >>far.csv
refused 1 'line 70003, column 2' far.csv --target y
awk 'BEGIN { print "t,y"; for (i = 0; i < 40; i++) printf "%d,%.17g\n", i, 1 + 2 * i + 3 * sin(i * atan2(1, 0) / 3) + 4 * cos(i * atan2(1, 0) / 3) }' >wave.csv
fit wave.csv --target y --season 12 1 --model mle --save m.json
near 1e-12 "$(coefficients)" 1 2 3 4

# A loaded model is the one that was saved.
co2=(co2.csv --target co2 --inputs decimal_year)
for basis in '--polynomial 2' '--polynomial 2 --season 1 2' '--full-season 1 4' '--spline 1958 2002 8'; do
  for model in mle evidence 'evidence --noise-sd 1' {map,bayes}' --prior-sd 100 --noise-sd 1'; do
    fit "${co2[@]}" $basis --model $model --save m.json --predict co2.csv --output first.csv
    mv out first.txt
    fit --load m.json --predict - --output p.csv <co2.csv
    same first.csv p.csv
    same first.txt out
  done
done
fit --load "$fixtures/fit_csv_1.json" --predict middle.csv --output p.csv
near 1e-9 "$(last_interval)" 3 1.478782539 4.521217461
sed 's/"version":1}$/"version":3}/' "$fixtures/fit_csv_1.json" >newer.json
refused 1 'newer version' --load newer.json
refused 1 'cannot load line.csv' --load line.csv

# Rows stay in line, and text stays text.
printf '=note,X\n"a,""b""\nc",NA\n@cmd,\n,\n-1,1.5\n' >notes.csv
fit line.csv --target y --model mle --predict notes.csv --output p.csv
sed '$d' p.csv >first.csv
same first.csv <(printf '%s\n' '"'\''=note","X","y_predicted","y_lower","y_upper"' '"a,""b""' 'c","NA",,,' '"'\''@cmd",,,,' ,,,,)
near 1e-9 "$(tail -1 p.csv | tr , ' ')" -1 1.5 3 1.478782539 4.521217461
has err '3 of 4 rows have no prediction'
fit "${co2[@]}" --plot co2.png
has co2.png PNG

# A failed run changes no file, and no run changes its input.
cp p.csv first.csv
printf 'x\n1\nten\n' >late.csv
refused 1 'late.csv, line 3' line.csv --target y --save never.json --predict late.csv --output p.csv
same p.csv first.csv
[[ ! -e never.json && -z $(find . -name '*.partial*') ]] || fail "a file was left behind"
ln -s line.csv link.csv
refused 1 'is an input' line.csv --target y --save link.csv
refused 1 'is an input' - --target y --save line.csv <line.csv
refused 1 'is an input' line.csv --target y --predict middle.csv --output ./middle.csv
refused 1 'two results' line.csv --target y --save twice --plot ./twice
refused 1 'not an ordinary file' line.csv --target y --save .
refused 1 'cannot write no/m.json' line.csv --target y --save no/m.json

for cell in inf 1e999 5% '$5' '1 234' '"1,234.5"' 1.234.567 0x10 +-1 2024-01-02 -; do
  unreadable "x,y\n1,2\n2,$cell\n" "line 3, column 2 ('y'): '${cell//\"/}' is not a plain, finite number"
done
unreadable 'x,y\n1,"1,234"\n' 'give --decimal-comma'
unreadable 'x;y\n1;1.234\n' 'leave out --decimal-comma' --separator ';' --decimal-comma
unreadable 'x\ty\n1\t1,234\n' 'give --decimal-comma'
unreadable 'x;y\n1,5;1.234\n' 'where an earlier number had the other'
unreadable 'x;y\n1;2\n' "there is no column 'y' among 'x;y'" --separator ,
unreadable 'Results,\nx,y\n1,2\n' "line 1: there is no column 'y' among 'Results' ''" --skip 0
unreadable 'x,y,note\n1,2,"a\nb"\n1,2,5,c\n' 'line 4: the header has 3 columns but this row has 4' --inputs x
unreadable 'x,y\n1\n' 'line 2: the header has 2 columns but this row has 1'
unreadable 'x,y\n1,"2\n3,4\n' 'line 2: a quote is never closed'
unreadable 'x,y\n1,2"\n' 'line 2, column 2: a quote is out of place'
unreadable 'x,x,y\n1,2,3\n' "columns 1 and 2 both match 'x'"
unreadable 'ab,AB,y\n1,2,3\n' "columns 1 and 2 both match 'Ab'" --inputs Ab
unreadable 'x,,y\n0,1,2\n' 'in a column with no name'
unreadable '\xff\xfex\x00,\x00y\x00' UTF-16
unreadable '' 'has no header'
unreadable 'x,y\n1,NA\n' 'has no rows to fit'
unreadable 'x,y\n1,2\n' 'cannot be among the --inputs' --inputs x y
unreadable 'x,y,w\n1,2,-1\n' "line 2, in 'w': '-1' is negative" --weights w
unreadable 'x,y\n7,2\n' "'7' is outside the spline's range" --spline 0 5 2
refused 1 'choose one with --inputs' longley.csv --target totemp --season 1 1
refused 1 'cannot open absent.csv' absent.csv --target y
refused 2 --target line.csv
refused 2 'needs --prior-sd and --noise-sd' line.csv --target y --model bayes
refused 2 'between 0 and 1' line.csv --target y --level 95
refused 2 '--noise-sd is for' line.csv --target y --model mle --noise-sd 1
refused 2 '--prior-sd is for' line.csv --target y --prior-sd 1
refused 2 'at least 2 steps' line.csv --target y --full-season 1 1

# A refused fit names its true cause, and its advice leads to an answer.
awk 'BEGIN {
  for (j = 1; j <= 30; j++) printf "x%d,", j
  print "y"
  for (i = 1; i <= 20; i++) {
    for (j = y = 0; j++ < 30; y += x) printf "%.3f,", x = sin(i * i * j + j * j)
    print y
  }
}' >wide.csv
fit wide.csv --target y --model mle
has err 'with more coefficients than rows'
fit wide.csv --target y --model mle --inputs x1 x2 x3
refused 1 'give the noise with --noise-sd' wide.csv --target y --model evidence
fit wide.csv --target y --model evidence --noise-sd 0.1
has out 'of 20 observations'

unreadable 'x,y\n1,3\n2,5\n3,7\n' 'give the noise with --noise-sd' --model evidence
fit bad.csv --target y --noise-sd 1e-6 --save m.json
near 1e-9 "$(coefficients)" 1 2

unreadable 'x,y\n1,3\n2,5\n' 'add rows, or use --model bayes with --prior-sd and --noise-sd' --model evidence
fit bad.csv --target y --model bayes --prior-sd 1e6 --noise-sd 1 --save m.json
near 1e-9 "$(coefficients)" 1 2
refused 1 'with --model evidence and --noise-sd' bad.csv --target y --model mle --predict middle.csv --output p.csv
fit bad.csv --target y --model evidence --noise-sd 0.1 --predict middle.csv --output p.csv
near 1e-9 "$(predicted)" 4

for file in constant.csv rounded.csv; do
  fit $file --target y --model mle --save m.json
  has err "combination of the terms before it: 'c'"
  near 1e-9 "$(coefficients)" 0.1785714286 1.971428571
done

awk -F, 'NR == 1 { print "celsius,kelvin,y" } NR > 1 { print $1 / 10 "," $1 / 10 + 273.15 "," $2 }' eight.csv >kelvin.csv
fit kelvin.csv --target y --model evidence --predict - --output p.csv <<<$'celsius,kelvin\n0.4,273.55'
near 1e-3 "$(predicted)" 8.06
refused 1 'a smaller --prior-sd' kelvin.csv --target y --model bayes --prior-sd 1e30 --noise-sd 1
fit kelvin.csv --target y --model bayes --prior-sd 100 --noise-sd 1

printf 'x,y\n1,3\n1,5\n1,4\n1,6\n1,2\n' >bad.csv
fit bad.csv --target y --spline 0 5 2 --predict middle.csv --output p.csv
has err '1 of 1 rows have no prediction'
printf '2,9\n4,1\n' >>bad.csv
fit bad.csv --target y --spline 0 5 2

# Three years of months, dated by their starts or by their middles, predict a fourth. The noise is about 1e-6.
for within in 0 0.5; do
  awk -v within=$within 'BEGIN {
    print "t,y"
    for (m = 0; m < 48; m++) printf "%.17g,%.17g\n", 2020 + (m + within) / 12, m + (m % 12 + 1) ^ 2 + sin(m * m) / 1e6
  }' >all.csv
  head -37 all.csv >months.csv
  fit months.csv --target y --season 1 6 --model mle
  has err '(12pi t)'
  fit months.csv --target y --season 1 5 --model mle
  fit months.csv --target y --season 1 6 --model evidence
  fit months.csv --target y --full-season 1 12 --model mle --predict all.csv --output p.csv
  near 1e-5 "$(predicted)" $(sed '1d; s/.*,//' all.csv)
done
echo "the flags passed their checks"
