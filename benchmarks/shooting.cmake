# The chaotic problem is shared with the tests.
target_include_directories(shooting_rows PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
