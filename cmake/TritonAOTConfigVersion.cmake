# Every release keeps what earlier ones offered, so any version from the requested one on will do.
set(_version_file "${CMAKE_CURRENT_LIST_DIR}/../support/version.py")
if(NOT EXISTS "${_version_file}")
  set(_version_file "${CMAKE_CURRENT_LIST_DIR}/../triton_aot_build/support/version.py")
endif()
file(STRINGS "${_version_file}" _line REGEX "^VERSION")
string(REGEX MATCH "[0-9][0-9.]*[0-9]" PACKAGE_VERSION "${_line}")

if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
set(PACKAGE_VERSION_COMPATIBLE TRUE)
if(
  PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION
  OR (PACKAGE_FIND_VERSION_RANGE AND PACKAGE_VERSION VERSION_GREATER PACKAGE_FIND_VERSION_MAX)
  OR (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "EXCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX)
)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
endif()
