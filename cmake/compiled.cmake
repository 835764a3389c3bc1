cmake_policy(VERSION 3.21)

# Deals the JOBS, folders of DETAIL_FOLDER, into parts of about equal work, and sets part_of_JOB.
# A job's number of files tells its work as well as its bytes do, and no edit changes it, so an
# edit moves no job to another part.
function(greyfit_balance_jobs detail_folder jobs)
  # Fewer parts share more of Eigen's templates, but each would take too much memory.
  set(parts "0:1" "0:2" "0:3" "0:4") # Each is its work so far, and its number.
  set(weighed "")
  foreach(job IN LISTS jobs)
    file(GLOB files ${detail_folder}/${job}/*.hpp)
    list(LENGTH files work)
    list(APPEND weighed "${work}:${job}")
  endforeach()
  list(SORT weighed COMPARE NATURAL ORDER DESCENDING)
  foreach(entry IN LISTS weighed)
    list(SORT parts COMPARE NATURAL)
    list(POP_FRONT parts lightest)
    string(REGEX MATCH "^(.*):(.*):(.*):(.*)$" entry "${lightest}:${entry}")
    math(EXPR work "${CMAKE_MATCH_1} + ${CMAKE_MATCH_3}")
    list(APPEND parts "${work}:${CMAKE_MATCH_2}")
    set(part_of_${CMAKE_MATCH_4} part${CMAKE_MATCH_2} PARENT_SCOPE)
  endforeach()
endfunction()

# Defines greyfit::compiled from the headers in INCLUDE_FOLDER. It is built only if something links
# it, and with that project's own flags. Each folder of detail/ that has bodies is one source file.
function(greyfit_add_compiled include_folder)
  file(GLOB bodies CONFIGURE_DEPENDS RELATIVE ${include_folder}
       ${include_folder}/greyfit/detail/*/*-inl.hpp)
  set(jobs "")
  foreach(body IN LISTS bodies)
    string(REGEX REPLACE "greyfit/detail/([^/]*)/.*" "\\1" job ${body})
    if(NOT job IN_LIST jobs)
      list(APPEND jobs ${job})
      set(text_of_${job} "")
    endif()
    string(APPEND text_of_${job} "#include \"${body}\"\n")
  endforeach()
  greyfit_balance_jobs(${include_folder}/greyfit/detail "${jobs}")

  add_library(greyfit_compiled STATIC EXCLUDE_FROM_ALL)
  set_target_properties(greyfit_compiled PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(job IN LISTS jobs)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/greyfit_compiled/${job}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text_of_${job}}")
    target_sources(greyfit_compiled PRIVATE ${source})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${part_of_${job}})
  endforeach()
  target_link_libraries(greyfit_compiled PUBLIC greyfit::greyfit)
  target_compile_definitions(greyfit_compiled PUBLIC GREYFIT_COMPILED)

  # What nearly every fit includes. These bring in Eigen and Odeint, which is most of the parsing.
  foreach(header estimate/least_squares ode/ode_model)
    target_precompile_headers(greyfit_compiled INTERFACE
                              "$<$<COMPILE_LANGUAGE:CXX>:<greyfit/${header}.hpp$<ANGLE-R>>")
  endforeach()

  # install(EXPORT) refers to an imported target by its name. For an alias it would demand that
  # the library itself be exported.
  add_library(greyfit::compiled INTERFACE IMPORTED GLOBAL)
  target_link_libraries(greyfit::compiled INTERFACE greyfit_compiled)
endfunction()
