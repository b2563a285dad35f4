file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(feedbench ${sources})
feedbench_group_by_module(feedbench)
target_include_directories(feedbench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(feedbench PRIVATE feedbench::suite
  feedbench_dep::cli11 feedbench_dep::json feedbench_dep::boost feedbench_dep::fmt)
target_compile_options(feedbench PRIVATE $<$<BOOL:${FEEDBENCH_STATIC}>:-Os>)
set_target_properties(feedbench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};${CMAKE_INSTALL_RPATH}"
  INSTALL_RPATH_USE_LINK_PATH ON)

set_property(SOURCE cli/cluster.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  FEEDBENCH_WITH_MPI=$<AND:$<BOOL:${FEEDBENCH_MPI}>,$<NOT:$<BOOL:${FEEDBENCH_STATIC}>>>)
if(FEEDBENCH_PYTHON)
  install(TARGETS feedbench DESTINATION feedbench/bin)
endif()

if(FEEDBENCH_TESTS)
  add_executable(soak soak.cpp)
  target_link_libraries(soak PRIVATE feedbench::loader)
  add_executable(contention contention.cpp)
  target_link_libraries(contention PRIVATE feedbench::loader ${CMAKE_DL_LIBS})
  add_executable(kernel_bench kernel_bench.cpp)
  target_include_directories(kernel_bench PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(kernel_bench PRIVATE feedbench::suite feedbench_dep::benchmark feedbench_dep::jpeg)
endif()
