# Installs what is built in BUILD, moves it, and uses the command through a link, as a user might.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

# Runs the command with the arguments that follow. It must end with STATUS and print PATTERN.
function(expect status pattern)
  execute_process(COMMAND ${work}/greyfit ${ARGN} WORKING_DIRECTORY ${work}
                  RESULT_VARIABLE result OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT result EQUAL status OR NOT text MATCHES "${pattern}")
    fail("greyfit ${ARGN} ended with ${result}, and printed:\n${text}")
  endif()
  string(STRIP "${text}" text)
  set(printed "${text}" PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${work})
step(${CMAKE_COMMAND} --install ${BUILD} --config "${CONFIG}" --prefix ${work}/first)
set(prefix "${work}/with a space")
file(RENAME ${work}/first ${prefix})
file(CREATE_LINK ${prefix}/bin/greyfit ${work}/greyfit SYMBOLIC)

file(GLOB mains ${ROOT}/examples/*/main.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT EXISTS ${folder}/CMakeLists.txt)
    expect(0 "\n  ${name} +[A-Z]" --help)
    expect(0 "Usage: greyfit ${name} " ${name} --help)
  endif()
endforeach()
expect(0 "^greyfit [0-9]" --version)
expect(2 "Usage: greyfit PROGRAM")
expect(2 "there is no program 'fitt'.* fit, " fitt)
expect(2 "^greyfit fit: .*--no-such-flag.*see greyfit fit --help" fit --no-such-flag)

expect(0 "with a space" --models)
if(NOT EXISTS ${printed}/pendulum.txt OR NOT EXISTS ${printed}/cantilever.json)
  fail("The example models are not in ${printed}")
endif()
expect(0 "struct " fit ${printed}/pendulum.txt --emit-cpp)

file(COPY_FILE ${ROOT}/tests/oscillator/cases/rest_then_pull.csv "${work}/my decay.csv")
expect(0 "natural frequency: (1\\.000|0\\.999)" oscillator "my decay.csv")
file(REMOVE_RECURSE ${work})
