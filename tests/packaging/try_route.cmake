# Builds and runs downstream/ in a temporary folder, with greyfit from one ROUTE: with
# greyfit::compiled, and header-only by one route of each pair that share their CMake code. The
# routes differ in their CMake code alone, so only one of them compiles a whole fit.
cmake_minimum_required(VERSION 3.21)

if(ROUTE STREQUAL fetch AND NOT GIT)
  message("SKIPPED-FOR-LACK-OF git")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

file(COPY ${ROOT}/CMakeLists.txt ${ROOT}/LICENSE ${ROOT}/cmake ${ROOT}/include ${ROOT}/examples
          ${ROOT}/tests DESTINATION ${work}/greyfit NO_SOURCE_PERMISSIONS)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/downstream DESTINATION ${work} NO_SOURCE_PERMISSIONS)
set(configure ${CMAKE_COMMAND} -G ${GENERATOR} -C ${SETTINGS})

if(ROUTE MATCHES "install|archive")
  step(${configure} -S greyfit -B packing -DGREYFIT_BUILD_TESTS=OFF -DGREYFIT_BUILD_EXAMPLES=OFF)
  if(ROUTE STREQUAL install)
    step(${CMAKE_COMMAND} --install packing --prefix ${work}/prefix)
    set(prefix ${work}/prefix)
  else()
    step(${CMAKE_COMMAND} --build packing --target package)
    file(GLOB archive ${work}/packing/greyfit-*.tar.gz)
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${work}/unpacked)
    file(GLOB prefix ${work}/unpacked/*)
  endif()
  file(REMOVE_RECURSE ${work}/greyfit ${work}/packing)
elseif(ROUTE STREQUAL fetch)
  set(git ${GIT} -C greyfit -c user.name=test -c user.email=test@example.invalid
          -c commit.gpgsign=false -c tag.gpgsign=false)
  step(${git} init --quiet)
  step(${git} add .)
  step(${git} commit --quiet --no-verify --message=Release)
  step(${git} tag release)
endif()

step(${configure} -S downstream -B build -DROUTE=${ROUTE} -DCMAKE_PREFIX_PATH=${prefix}
     -DCHECKOUT=${work}/greyfit -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
     -DCMAKE_CXX_FLAGS=-DFLAG_OF_THE_USER)

file(STRINGS ${work}/build/CMakeCache.txt leaks
     REGEX "^(Catch2|CLI11|nlohmann_json|benchmark|MATIO|MPI|DOXYGEN|CPACK)_|^CMAKE_BUILD_TYPE:.*=.")
file(GLOB_RECURSE tests ${work}/build/CTestTestfile.cmake)
file(READ ${work}/build/compile_commands.json commands)
string(REGEX MATCHALL " -([WOfg]|march|DGREYFIT|DNDEBUG)[^ ]*" flags "${commands}")
list(REMOVE_ITEM flags " -DGREYFIT_COMPILED" " -Winvalid-pch" " -fpch-instantiate-templates")
if(leaks OR tests OR flags)
  fail("The downstream project inherited: ${leaks} ${tests} ${flags}")
endif()

if(NOT commands MATCHES "FLAG_OF_THE_USER[^\n]*greyfit_compiled\\.dir/Unity/unity_part1")
  fail("greyfit::compiled is not built with the user's flags")
endif()
if(commands MATCHES "GREYFIT_COMPILED[^\n]*CMakeFiles/fit\\.dir")
  fail("The header-only form was given the compiled one's definition")
endif()

if(ROUTE MATCHES "install|subdirectory")
  step(${CMAKE_COMMAND} --build build)
  step(${work}/build/small)
  file(GLOB_RECURSE built ${work}/build/*greyfit_compiled.a)
  if(built)
    fail("greyfit::compiled was built, though nothing asked for it")
  endif()
endif()

if(ROUTE STREQUAL install)
  step(${CMAKE_COMMAND} --build build --target fit)
  step(${work}/build/fit)
  # The last steps are then those of a project that gets greyfit through another's package.
  step(${CMAKE_COMMAND} --install build --prefix ${prefix})
  file(REMOVE_RECURSE ${work}/build)
  step(${configure} -S downstream -B build -DROUTE=wrapped -DCMAKE_PREFIX_PATH=${prefix})
endif()

# The other tests compile all of the bodies. Here those of one job will do.
file(GLOB_RECURSE spare ${work}/*-inl.hpp)
list(FILTER spare EXCLUDE REGEX "/detail/core/")
foreach(body IN LISTS spare)
  file(WRITE ${body} "")
endforeach()
step(${CMAKE_COMMAND} --build build --target small_compiled)
step(${work}/build/small_compiled)
file(GLOB precompiled ${work}/build/CMakeFiles/small_compiled.dir/*ch)
if(ROUTE STREQUAL fetch AND NOT precompiled)
  fail("greyfit::compiled gave no precompiled header")
endif()

if(ROUTE STREQUAL archive)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${work}/build --target mismatched
                  RESULT_VARIABLE failed OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT failed OR NOT text MATCHES "compile_greyfit_with_the_same_flags")
    fail("A program with other flags than the library's must not link:\n${text}")
  endif()
endif()
file(REMOVE_RECURSE ${work})
