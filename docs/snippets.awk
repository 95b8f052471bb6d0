# Makes one program of the C++ blocks of the manual's pages. The blocks of a page follow one another in one function.
# #include lines, and blocks that begin with `struct`, go before the functions. A block that needs MPI is not run.

FNR == 1 { body = body (NR == 1 ? "" : "}\n") "static void page_" ++pages "() {\n" }

/^```cpp$/ { inside = 1; block = ""; place = "#line " FNR + 1 " \"" FILENAME "\"\n"; next }

inside && /^```$/ {
  inside = 0
  if (block ~ /^struct /) types = types place block
  else if (block ~ /MPI_/) body = body "if (false) {\n" place block "}\n"
  else body = body place block
}

inside && /^#include/ { includes = includes $0 "\n"; $0 = "" }
inside { block = block $0 "\n" }

END {
  print includes "namespace bl = bayeslin;\n" types body "}\nint main() {"
  for (page = 1; page <= pages; ++page) print "  page_" page "();"
  print "}"
}
