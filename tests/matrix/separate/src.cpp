// The one file of a program with separate compilation that holds the library's bodies.
#include <bayeslin/src.hpp>
