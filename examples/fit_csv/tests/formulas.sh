#!/usr/bin/env bash
# Checks --formula, and the reading of categories, dates and the files that R and pandas write.
source "$(dirname "$0")/checks.sh"

# gives FILE FORMULA COEFFICIENT...
gives() {
  fit "$1" --formula "$2" --save m.json
  near 1e-6 "$(coefficients)" "${@:3}"
}
# mistake FORMULA MESSAGE
mistake() { refused 2 "$2" line.csv --formula "$1"; }

printf '%s\n' x,y 1,2.3 2,3.8 3,6.4 4,7.7 5,10.3 6,11.8 7,14.4 8,15.7 >line.csv
line=(0.1785714286 1.971428571)

# The expected values are those of R 4's lm, with the levels in the order of the file.
head -61 grunfeld.csv | awk -F, '{ print $0 "," (NR == 1 ? "late" : $5 > 1944 ? "TRUE" : "FALSE") }' >firms.csv
gives firms.csv 'invest ~ . - late' -3123.259 0.1145016 0.3270469 188.5474 -150.585 1.55463
has out "The reference level of firm is 'General Motors'"
has out 'firm[US Steel]'
gives firms.csv 'invest ~ 0 + firm + firm:capital' 319.0804 281.8466 39.51368 0.4455952 0.4362427 0.1568781
gives firms.csv 'invest ~ firm:late' 140.04 277.64 205.72 -75.5 658.32 335.15
gives firms.csv 'invest ~ value:capital - 1' 0.0001430235
gives firms.csv 'invest ~ (value + firm) * late - firm:late + poly(`year`, 2)' \
  2475649 0.08169646 123.6474 -183.3602 -276.2427 -2564.807 0.6642985 0.09754006
gives firms.csv 'log(invest) ~ log(value) * firm' -4.801108 1.330584 2.48336 3.664901 -0.2365256 -0.5830062
for model in m.json "$fixtures/fit_csv_2.json"; do
  fit --load "$model" --predict - --output p.csv <<<$'firm,value\nUS Steel,2000'
  near 1e-9 "$(last_interval)" 402.65535433 181.42971568 893.63163998
done
fit --load m.json --predict - --output p.csv <<<$'firm,value\nIBM,2'
has err "'IBM' is a level that the fit never saw"
has p.csv '"IBM",2,,,'
refused 1 "line 2: log(value) is not a finite number where 'value' is 0" --load m.json --predict - --output p.csv <<<$'firm,value\nUS Steel,0'
gives line.csv 'y ~ 1' 9.05

# Row names, comments and other separators, by a formula and by flags.
same_line() {
  cat >saved.csv
  for model in '--formula y~.' '--target y --model mle'; do
    fit saved.csv $model --save m.json "$@"
    near 1e-9 "$(coefficients)" "${line[@]}"
  done
}
awk -F, 'NR == 1 { print "\"\",\"x\",\"y\"" } NR > 1 { print "\"" NR - 1 "\"," $0 }' line.csv >r.csv
same_line <r.csv
has err 'holds the names of the rows'
same_line < <(tr -d '"' <r.csv)
same_line < <(sed '1s/""/Unnamed: 0/' r.csv)
same_line --separator ';' --decimal-comma < <(tr ,. ';,' <r.csv)
same_line < <(tr ,. ';,' <r.csv)
same_line < <(tr , ';' <line.csv)
same_line < <(tr ,. '\t,' <line.csv)
same_line < <(printf 'The values of y\n"by x; in volts\n\n' && tr , '|' <line.csv)
same_line < <(printf 'Results,,\n,,\n' && sed 's/$/,/' line.csv)
same_line --separator space < <(sed '1s/"",//' r.csv | tr , ' ')
same_line < <(sed '1s/"",//' r.csv | tr , ' ')
same_line --separator space < <(sed 's/^/  /; s/,/   /; s/$/ /' line.csv)
same_line < <(echo 'sep=;' && tr , ';' <line.csv)
same_line < <(printf '# From "here, and there\n#\n' && sed '3s/^/# a note, on this\n/' line.csv)
same_line < <(sed '1s/^/# /' line.csv)
same_line --separator space < <(sed '1s/^/# /; s/,/ /' line.csv)
same_line < <(cat line.csv && echo '#N/A,3')
has err 'left out 1 of 9 rows'
unreadable 'x,y\n1,2,5\n2,3,7\n' 'the header has 2 columns but this row has 3'

# Booleans, dates and times.
for words in TRUE/FALSE True/False; do
  awk -v words=$words 'BEGIN { split(words, w, "/") } { print $0 "," (NR == 1 ? "b" : w[NR % 2 + 1]) }' line.csv >b.csv
  gives b.csv 'y ~ x + b' -0.25 2 0.6
  fit b.csv --target y --model mle --save m.json
  near 1e-12 "$(coefficients)" -0.25 2 0.6
done
dated() {
  sed -E "2,\$s/^([0-9])/$1/" line.csv >dates.csv
  fit dates.csv --formula 'y ~ x' --save m.json
  near 1e-8 "$(coefficients)" "${@:2}"
}
dated '2024-03-0\1' -38998.62143 1.971428571 # 2024-03-01 is day 19783.
dated '2024-03-0\1T14:00:00.000+02:00' -38999.60714 1.971428571
dated '2024-03-0\1 12:00Z' -38999.60714 1.971428571
dated '0\1:00:00' 0.1785714286 47.31428571
for cell in 03/04/2024 4.3.2024 4-Mar-24 '"Mar 4, 2024"' 2024-03 2024-02-30; do
  unreadable "x,y\n$cell,2\n" 'looks like a date, but is ambiguous or not in ISO form'
done
unreadable 'x,y\n2024-03-01,2\n2024-13-01,3\n' "line 3, column 1 ('x'): '2024-13-01' is not a date"
unreadable 'x,y\nTRUE,2\nyes,3\n' 'is neither TRUE nor FALSE'

# What was meant as a number never becomes a category.
unreadable 'x,y\n1,2\nten,3\n' "line 3, column 1 ('x'): 'ten' is not a plain"
unreadable 'x,y\nten,2\n1,3\n' "line 2, column 1 ('x'): 'ten' is not a number, but line 3 has '1'"
for cell in 5% '$5' '5 €' '1 234' '"1,234.5"' '(3)' '<0.1' '12 kg' '−3' 'USD 4' 1e999; do
  unreadable "x,y\n$cell,2\n" 'is not a plain, finite number'
done
printf '%s\n' x,y 1st,1 25-34,3 75+,6 Na,9 Q1,2 1st,1 >names.csv
gives names.csv 'y ~ x' 1 2 5 8 1
printf 'x,z,y\na b,c,1\na\xc2\xa0b,c,2\nd,c,4\n' >names.csv
gives names.csv 'y ~ .' 1.5 2.5
has err "'z', which has only one level"
printf '%s\n' x,y 1,1 5%,3 1.0,2 7,NA >names.csv
gives names.csv 'y ~ factor(x)' 1 2 1
unreadable 'x,y\na,1\nb,2\nc,4\n' 'has other text in every row'
seq 1100 | awk 'BEGIN { print "g,y" } { print "g" $1 "," $1 % 7; print "g" $1 "," $1 % 7 + $1 % 3 }' >levels.csv
refused 1 "line 2002: 'g' has more than 1000 levels" levels.csv --formula 'y ~ g'
fit levels.csv --formula 'y ~ .' --noise grouped g

# A dependent column is left out, aloud.
awk -F, '{ print $0 "," (NR == 1 ? "kelvin" : $1 + 273.15) }' line.csv >kelvin.csv
gives kelvin.csv 'y ~ .' "${line[@]}"
has err "combination of the terms before it: 'kelvin'"
fit kelvin.csv --formula 'y ~ .' --shrink --predict - --output p.csv <<<$'x,kelvin\n4.5,277.65'
near 1e-9 "$(predicted)" 9.05
fit line.csv --target y --model evidence
has err "there are few rows"

# Over many blocks, from a pipe: a spline finds its range, a late level is found, and so is the pattern in the noise.
awk 'BEGIN {
  print "t,g,y"
  for (i = 0; i < 30000; i++)
    printf "%d,%s,%.9f\n", 1700000000 + i, i < 29990 ? "old" : "new", 3 + sin(i / 5000) + (i >= 29990) + cos(i * atan2(1, 0) / 3) + sin(i) / 100
}' >long.csv
fit - --formula 'y ~ s(t) + season(t, 12, 1) + g' --predict <(printf 't,g\n1700012000,new\n') --output p.csv <long.csv
near 1e-3 "$(predicted)" 5.675463 # 5 + sin(2.4)
has err 'warning (in a sample of'
has err 'Use --noise serial TIME'

# Each noise answers its warning, and is saved.
awk -F, 'NR == 12 { $1 = 9000 } 1' OFS=, firms.csv >outlier.csv
fit outlier.csv --formula 'invest ~ value + capital'
has err 'Line 12 is an outlier'
has err 'use --noise robust'
for noise in robust:Student 'grouped firm:Grouped' 'serial year:Serial' varying:Varying 'varying firm:Varying'; do
  fit firms.csv --formula 'invest ~ value + s(capital, 6)' --noise ${noise%:*} --save m.json --predict firms.csv --output first.csv
  has out "${noise#*:}Noise"
  fit --load m.json --predict firms.csv --output p.csv
  near 1e-9 "$(last_interval)" $(awk -F, 'END { print $(NF - 2), $(NF - 1), $NF }' first.csv)
done
fit firms.csv --formula 'invest ~ 1' --noise grouped firm --predict - --output p.csv <<<$'firm\nIBM'
near 1e-9 "$(predicted)" "$(awk -F, 'NR > 1 { sum += $1 } END { printf "%.12g", sum / 60 }' firms.csv)"
sed 's/US Steel/`x`%s"");/; s/`x`[^,]*/"&"/' firms.csv >odd.csv
fit odd.csv --formula 'invest ~ s(value) * firm + late' --plot terms.png
has terms.png PNG

mistake 'y ~ x +' $'a term should be here'
[[ $(tail -1 err) == '         ^' ]] || fail "the caret is misplaced"
mistake 'y ~ (x' 'a ) should be here'
mistake 'y x' 'a ~ should follow the target'
mistake 'y ~ x x' 'one of + - * : should be here'
mistake 'y ~ x | x' 'brackets of its own'
mistake 'y ~ `x' 'never closed'
mistake 'y ~ z' "there is no column 'z'"
mistake 'y ~ tanh(x)' 'the functions are'
mistake 'y ~ poly(x, 1.5)' 'a whole number'
mistake 'y ~ x + log(y)' 'on both sides'
mistake 'y ~ 0' 'no term is left'
mistake "y ~ $(printf '(%.0s' {1..20000})x" 'more than 32 deep'
mistake "y ~ $(printf 'log(%.0s' {1..20000})x" 'more than 32 deep'
mistake "y ~ x$(printf ' * poly(x, %d)' {1..30})" 'more than 4096 terms'
refused 2 'write --noise' line.csv --formula 'y ~ x' --noise serial
refused 2 'given twice' line.csv --formula 'y ~ x' --noise robust --noise robust
refused 2 'both a term and the groups' firms.csv --formula 'invest ~ firm' --noise grouped firm
refused 1 'too few for s()' - --formula 'y ~ s(x)' <<<$'x,y\n1,1\n2,3\n1,2\n2,5'
refused 1 'as the target must be' firms.csv --formula 'firm ~ year'
fit firms.csv --formula 'invest ~ . + s(year)' --noise serial year
has err "'year', which its s() includes"
has err 'as one series'
! grep -q 'Use --noise serial' err || fail "it advises the noise that it has"
fit grunfeld.csv --formula 'log(invest) ~ log(value) + year' --noise grouped firm
has err 'after --noise grouped firm'
has err 'Use --noise serial TIME firm too'
fit firms.csv --formula 'log(invest) ~ log(value) + year' --noise grouped firm year --noise serial year firm --noise robust \
  --save m.json --predict firms.csv --output first.csv
has out 'GroupedNoise + SerialNoise + StudentNoise'
has out 'slope sd'
! grep -q -e 'serial TIME' -e 'after --noise' err || fail "it advises the noise that it has"
fit --load m.json --predict firms.csv --output p.csv
near 1e-9 "$(last_interval)" "$(awk -F, 'END { print $(NF - 2), $(NF - 1), $NF }' first.csv)"
refused 1 'must hold numbers' firms.csv --formula 'invest ~ s(firm)'

# Dates that have one meaning are read, and what only looks like a time is not.
for dates in '2024/03/01 2024/03/03' '01.03.2024 03.03.2024' '1_Mar_2024 03_Mar_2024' '2024-03-01_02:00+0200 2024-03-03_00:00_UTC'; do
  set -- $dates
  fit - --formula 'y ~ t' --save m.json <<<"t,y"$'\n'"${1//_/ },1"$'\n'"${2//_/ },5"$'\n'"2024-03-04,7"
  near 1e-9 "$(coefficients)" -39565 2
done
for cell in 1:100 09:00-10:00 14:75 14:30:00.0123456789; do
  refused 1 'is not a time of day' - --formula 'y ~ t' <<<$'t,y\n1:10,1\n'"$cell,2"
done
fit - --formula 'y ~ factor(g)' <<<$'g,y\n1.1,1\n1.10,2\n2,3\n2,5'
has err "'1.1' and '1.10' are one number"

fit - --formula 'y ~ 0 + factor(g)' --save m.json --predict <(printf 'g\n1.10\n') --output p.csv <<<$'g,y\n"1.1",1\n"1.10",2\n"1.1",5'
near 1e-12 "$(coefficients) $(predicted)" 3 2 2
fit - --formula 'y ~ 0 + factor(g)' --predict <(printf 'g\n07\n') --output p.csv <<<$'g,y\n007,1\n7,2\n1E2,5\n100,6'
near 1e-12 "$(predicted)" 1.5

# "NA" in quotes is a label among text, and an accent has one spelling.
fit - --formula 'y ~ 0 + g' --save m.json --predict <(printf 'g\n"NA"\nZu\xcc\x88rich\n') --output p.csv \
  < <(printf 'g,y\n"NA",1\nZ\xc3\xbcrich,4\nNA,9\nZu\xcc\x88rich,6\n"NA",3\n')
near 1e-12 "$(coefficients) $(predicted)" 2 5 2 5
same_line < <(cat line.csv && echo '"NA","3"')

# A cell that no row was in has no prediction, after loading too.
fit - --formula 'y ~ a * b' --save m.json <<<$'a,b,y\nlo,u,1\nlo,v,2\nmid,u,4\nlo,u,2\nmid,u,6'
fit --load m.json --predict - --output p.csv <<<$'a,b\nmid,v\nmid,u'
has p.csv '"mid","v",,,'
has err 'line 2: the fitted rows say nothing'
near 1e-12 "$(last_interval | cut -d' ' -f1)" 5

# The straight line of ISO/TS 28037 with uncertainties in both columns, and a target that is undone.
printf '%s\n' x,y,ux,uy 1.2,3.4,0.2,0.2 1.9,4.4,0.2,0.2 2.9,7.2,0.2,0.2 4,8.5,0.2,0.4 4.7,10.8,0.2,0.4 5.9,13.5,0.2,0.4 >iso.csv
fit iso.csv --target y --noise known uy --noise input x ux --save m.json
near 1e-6 "$(coefficients)" 0.5788221 2.1596566
has out 'y ~ . + known(uy) + uncertain(x, ux)'
fit - --formula 'sqrt(y + 1) ~ x' --predict <(printf 'x\n9\n') --output p.csv <<<$'x,y\n1,0\n2,3\n3,8\n5,24'
near 1e-12 "$(predicted)" 80
for model in mle evidence '' {map,bayes}' --prior-sd 1e3 --noise-sd 50'; do
  fit firms.csv --formula 'invest ~ s(capital, 5) + value * firm' ${model:+--model} ${model:---shrink} --plot terms.png --predict firms.csv --output p.csv
  near 0.05 "$(predicted | awk '{ sum += $1 } END { print sum }')" "$(awk -F, 'NR > 1 { sum += $1 } END { print sum }' firms.csv)"
done

# Weights that follow the target, one column with decimal commas, and dates that a space would cut in two.
awk -F, '{ print $0 "," (NR == 1 ? "w" : sprintf("%.17g", 1 / $2 ^ 2)) }' line.csv >weights.csv
fit weights.csv --formula 'y ~ x + weights(w)' --predict weights.csv --output p.csv
expected=$(last_interval)
fit line.csv --formula 'y ~ x + weights(1 / y^2)' --predict line.csv --output p.csv
near 1e-12 "$(last_interval)" $expected
fit line.csv --target y --predict - --output p.csv <<<$'x\n4,5'
has p.csv '4,5;9,0'
refused 1 'needs quotes' - --formula 'y ~ when' <<<$'"when" "y"\n2024-03-01 14:00:00 2.1\n2024-03-02 10:00:00 3.9'

# A category of one level is a constant, and one far row does not take all the knots.
for formula in 'y ~ 0 + one + x' 'y ~ one + one:x'; do
  fit - --formula "$formula" --save m.json <<<$'one,x,y\na,1,2\na,2,5\na,3,1\na,4,6\na,5,3'
  near 1e-12 "$(coefficients)" 2.5 0.3
done
awk 'BEGIN { print "x,y"; for (i = 0; i < 100; i++) print i / 99 "," sin(12 * i / 99) + 0.1 * sin(i * i); print "100,0" }' >stray.csv
fit stray.csv --formula 'y ~ s(x)' --predict - --output p.csv <<<$'x\n0.13\n0.39'
near 0.1 "$(predicted)" 1 -1

# Random formulas, whole or damaged, are fitted or refused.
RANDOM=1
atoms=(value firm late . 0 1 'log(value)' 'factor(late)' 'poly(year, 2)' 's(year, 5)' 'season(year, 4, 2)' '(firm + year)')
signs=(+ + + - : '*' '*' '(' , '`')
for _ in {1..150}; do
  formula="invest ~ ${atoms[RANDOM % 12]}"
  for ((k = RANDOM % 3; k > 0; k--)); do formula+=" ${signs[RANDOM % 10]} ${atoms[RANDOM % 12]}"; done
  "$program" firms.csv --formula "$formula" >out 2>err || (($? <= 2)) || fail "$formula crashed it"
done
echo "the formulas passed their checks"
