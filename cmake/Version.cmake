# Sets bayeslin_version from core/version.hpp, the one place where it is written.
set(bayeslin_version_header "${CMAKE_CURRENT_LIST_DIR}/../include/bayeslin/core/version.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${bayeslin_version_header}")
file(STRINGS "${bayeslin_version_header}" bayeslin_version REGEX "^#define BAYESLIN_VERSION_")
string(REGEX REPLACE ".*_MAJOR ([0-9]+).*_MINOR ([0-9]+).*_PATCH ([0-9]+).*" "\\1.\\2.\\3"
       bayeslin_version "${bayeslin_version}")
