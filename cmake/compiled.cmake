# Defines greyfit::compiled from the headers in INCLUDE_FOLDER. It is built only if something links
# it, and with that project's own flags. Each folder of detail/ that has bodies is one source file.
function(greyfit_add_compiled include_folder)
  file(GLOB bodies CONFIGURE_DEPENDS RELATIVE ${include_folder}
       ${include_folder}/greyfit/detail/*/*-inl.hpp)
  set(jobs "")
  foreach(body IN LISTS bodies)
    string(REGEX REPLACE "greyfit/detail/([^/]*)/.*" "\\1" job ${body})
    list(APPEND jobs ${job})
    string(APPEND text_of_${job} "#include \"${body}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES jobs)

  add_library(greyfit_compiled STATIC EXCLUDE_FROM_ALL)
  add_library(greyfit::compiled ALIAS greyfit_compiled)
  foreach(job IN LISTS jobs)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/greyfit_compiled/${job}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text_of_${job}}")
    target_sources(greyfit_compiled PRIVATE ${source})
  endforeach()
  target_link_libraries(greyfit_compiled PUBLIC greyfit::greyfit)
  target_compile_definitions(greyfit_compiled PUBLIC GREYFIT_COMPILED)
endfunction()
