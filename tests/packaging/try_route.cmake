# Builds and runs downstream/ in a temporary folder, with greyfit from one ROUTE.
cmake_minimum_required(VERSION 3.21)

if(ROUTE STREQUAL fetch AND NOT GIT)
  message("SKIPPED-FOR-LACK-OF git")
  return()
endif()

string(RANDOM LENGTH 12 suffix)
set(work /tmp/greyfit-${suffix})
if(IS_DIRECTORY "$ENV{TMPDIR}")
  cmake_path(SET work NORMALIZE $ENV{TMPDIR}/greyfit-${suffix})
endif()
foreach(name CXXFLAGS CMAKE_BUILD_TYPE DESTDIR GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
  unset(ENV{${name}})
endforeach()

function(fail)
  file(REMOVE_RECURSE ${work})
  message(FATAL_ERROR ${ARGV})
endfunction()

function(step)
  execute_process(COMMAND ${ARGV} WORKING_DIRECTORY ${work} RESULT_VARIABLE failed)
  if(failed)
    list(JOIN ARGV " " command)
    fail("This failed: ${command}")
  endif()
endfunction()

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
     -DCHECKOUT=${work}/greyfit -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)

file(STRINGS ${work}/build/CMakeCache.txt leaks
     REGEX "^(Catch2|CLI11|nlohmann_json|benchmark|MATIO|MPI|DOXYGEN|CPACK)_|^CMAKE_BUILD_TYPE:.*=.")
file(GLOB_RECURSE tests ${work}/build/CTestTestfile.cmake)
file(READ ${work}/build/compile_commands.json commands)
string(REGEX MATCHALL " -([WOfg]|march|DGREYFIT|DNDEBUG)[^ ]*" flags "${commands}")
if(leaks OR tests OR flags)
  fail("The downstream project inherited: ${leaks} ${tests} ${flags}")
endif()

step(${CMAKE_COMMAND} --build build)
step(${work}/build/fit)
file(REMOVE_RECURSE ${work})
