cmake_policy(VERSION 3.21)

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

  add_library(greyfit_compiled STATIC EXCLUDE_FROM_ALL)
  add_library(greyfit::compiled ALIAS greyfit_compiled)
  foreach(job IN LISTS jobs)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/greyfit_compiled/${job}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text_of_${job}}")
    target_sources(greyfit_compiled PRIVATE ${source})
  endforeach()
  target_link_libraries(greyfit_compiled PUBLIC greyfit::greyfit)
  target_compile_definitions(greyfit_compiled PUBLIC GREYFIT_COMPILED)

  # What nearly every fit includes. These bring in Eigen and Odeint, which is most of the parsing.
  foreach(header estimate/least_squares ode/ode_model)
    target_precompile_headers(greyfit_compiled INTERFACE
                              "$<$<COMPILE_LANGUAGE:CXX>:<greyfit/${header}.hpp$<ANGLE-R>>")
  endforeach()
endfunction()
