# Doxygen's view of a header: namespace detail is blanked, but for the base classes that give public classes their
# members. Protected members serve only the library, and become private. Line numbers are kept.

function release(keep, i) {
  for (i = 1; i <= held; ++i) print (keep ? lines[i] : "")
  held = 0
}

/^namespace (bayeslin::)?detail(::formula)? \{/ { detail = 1; print; next }
/^\}  \/\/ namespace (bayeslin::)?detail/ { release(0); detail = 0 }
/^ protected:/ { $0 = " private:" }
/^ *friend (detail::)?Access;/ { $0 = "" }

detail && /^class (Model|PointFit|UncertainFit|BasisInterface|OrthogonalPolynomials|CentredBasis|SideBySide) / { release(1); base = 1 }
detail && !base { lines[++held] = $0; if ($0 == "") release(0); next }
/^\};/ { base = enum = 0 }

# Doxygen 1.9.4 passes an enumerator with no comment, but fails on an unknown command.
enum && /^  [a-z_]+.*,$/ && !/\/\/\// { $0 = $0 "  ///< @undocumented" }
/^enum class .*\{$/ { enum = 1 }
/^enum class .*\};$/ { $0 = $0 "  ///< @undocumented" }

{ print }
