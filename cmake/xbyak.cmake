# With Xbyak's headers in reach, ODE fits on x86 run as generated machine code. Without them they
# are interpreted, and give the same answers.
option(GREYFIT_USE_XBYAK "Generate machine code through Xbyak, if that is found" ON)
file(REMOVE ${PROJECT_BINARY_DIR}/wants-xbyak)
if(NOT GREYFIT_USE_XBYAK)
  target_compile_definitions(greyfit INTERFACE GREYFIT_NO_XBYAK)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$" AND NOT WIN32)
  find_path(GREYFIT_XBYAK_INCLUDE xbyak/xbyak.h)
  if(GREYFIT_XBYAK_INCLUDE)
    target_include_directories(greyfit SYSTEM INTERFACE $<BUILD_INTERFACE:${GREYFIT_XBYAK_INCLUDE}>)
  else()
    file(TOUCH ${PROJECT_BINARY_DIR}/wants-xbyak) # For ./run, which fetches it.
  endif()
endif()
