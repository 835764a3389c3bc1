# The command `greyfit`: a launcher in bin/, the `programs` in libexec/, and the example models.
# The launcher finds them by relative paths, so the installed tree may be moved.
include(GNUInstallDirs)
set(program_folder ${CMAKE_INSTALL_LIBEXECDIR}/greyfit)
set(model_folder ${CMAKE_INSTALL_DATADIR}/greyfit/models)

# ./run may have unpacked libraries that the system lacks. Unlike a RUNPATH, an RPATH also leads to
# the libraries that those need.
set(GREYFIT_UNPACKED_DIR "" CACHE PATH "Libraries from this folder are installed with the programs")
set(unpacked "")
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND IS_DIRECTORY "${GREYFIT_UNPACKED_DIR}")
  file(GLOB unpacked ${GREYFIT_UNPACKED_DIR}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/*.so.*)
  target_link_options(greyfit_readers INTERFACE LINKER:--disable-new-dtags)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/lib)
endif()

if(NOT GREYFIT_INSTALL)
  return()
endif()

install(TARGETS ${programs} RUNTIME DESTINATION ${program_folder})
if(unpacked)
  install(FILES ${unpacked} DESTINATION ${program_folder}/lib)
endif()

file(GLOB models CONFIGURE_DEPENDS */models/* */*.json)
install(FILES ${models} DESTINATION ${model_folder})

file(RELATIVE_PATH to_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/greyfit)
file(RELATIVE_PATH to_models ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/greyfit/models)
list(JOIN programs " " program_names)
configure_file(${CMAKE_CURRENT_LIST_DIR}/launcher.sh launcher/greyfit @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/launcher/greyfit TYPE BIN)
