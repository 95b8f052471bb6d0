# Makes one program of the C++ blocks of the manual's pages. The blocks of a page follow one another in one function.
# #include lines, and blocks that begin with `struct`, go before the functions. A block that needs MPI is not run.
# A whole program gives the body of its `main`, and must print just what the next text block shows.

FNR == 1 { body = body (NR == 1 ? "" : "}\n") "static void page_" ++pages "() {\n" }

/^```text$/ && whole { showing = 1; body = body "check_output(\"" FILENAME "\", R\"shown("; next }
showing && /^```$/ { showing = whole = 0; body = body ")shown\");\n" }
showing { body = body $0 "\n"; next }

/^```cpp$/ { inside = 1; block = ""; place = "#line " FNR + 1 " \"" FILENAME "\"\n"; next }

inside && /^```$/ {
  inside = 0
  if (block ~ /^struct /) types = types place block
  else if (block ~ /MPI_/) body = body "if (false) {\n" place block "}\n"
  else body = body place block
}

inside && /^#include/ { includes = includes $0 "\n"; $0 = "" }
inside && /^int main\(\) \{$/ { whole = 1; $0 = "output.str(\"\");" }
inside && (/^namespace bl / || (whole && /^}$/)) { $0 = "" }
inside { block = block $0 "\n" }

END {
  print includes "#include <sstream>\nnamespace bl = bayeslin;\nstatic std::ostringstream output;"
  print "static void check_output(const char* page, const std::string& shown) {"
  print "  if (output.str() != shown) throw std::runtime_error(page + (\" should show:\\n\" + output.str()));\n}"
  print types body "}\nint main() {\n  auto* const screen = std::cout.rdbuf(output.rdbuf());"
  for (page = 1; page <= pages; ++page) print "  std::cout.precision(6);\n  page_" page "();"
  print "  std::cout.rdbuf(screen);\n}"
}
