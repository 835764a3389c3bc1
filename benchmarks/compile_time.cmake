set(folders "$<TARGET_PROPERTY:compile_time_rows,INCLUDE_DIRECTORIES>")
target_compile_definitions(compile_time_rows PRIVATE
  "GREYFIT_COMPILE_COMMAND=\"${CMAKE_CXX_COMPILER}\",\"-I$<JOIN:${folders},\"$<COMMA>\"-I>\""
  GREYFIT_COMPILE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/compile")
