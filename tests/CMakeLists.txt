# Debian has Catch2 2, and conda-forge has 3.
find_package(Catch2 REQUIRED)
find_package(ZLIB REQUIRED)

set(modules core io host store readers pixels decode loader)
if(FEEDBENCH_SUITE)
  list(APPEND modules probe prepare result diagnose report suite watch)
endif()
list(TRANSFORM modules APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${sources})
set_property(TARGET test_support PROPERTY UNITY_BUILD OFF)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(test_support PUBLIC $<$<CONFIG:Release>:-O1>)
target_compile_definitions(test_support PUBLIC $<$<BOOL:${CMAKE_CROSSCOMPILING}>:FEEDBENCH_EMULATED>)
target_link_libraries(test_support PUBLIC
  $<IF:$<BOOL:${FEEDBENCH_SUITE}>,feedbench::suite,feedbench::loader>
  $<IF:$<VERSION_GREATER_EQUAL:${Catch2_VERSION},3>,Catch2::Catch2WithMain,Catch2::Catch2>
  feedbench_dep::deflate feedbench_dep::jpeg feedbench_dep::hwy feedbench_dep::archive ZLIB::ZLIB)

file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_executable(unit_tests ${sources})
feedbench_group_by_module(unit_tests)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_definitions(unit_tests PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE test_support "$<$<BOOL:${FEEDBENCH_SUITE}>:feedbench_dep::json;feedbench_dep::benchmark>")
foreach(module IN LISTS modules)
  add_test(NAME ${module} COMMAND unit_tests "[${module}]" --warn NoAssertions)
endforeach()

if(FEEDBENCH_SUITE)
  # Without lib/ on the include path, as a user's program.
  add_executable(extension_test extension/extension_test.cpp)
  target_link_libraries(extension_test PRIVATE test_support)
  add_test(NAME extension COMMAND extension_test --warn NoAssertions)

  add_executable(released_names released/0.2.0/names.cpp)
  target_compile_options(released_names PRIVATE -O0)
  target_include_directories(released_names PRIVATE .)
  target_link_libraries(released_names PRIVATE feedbench::suite)
endif()

if(FEEDBENCH_TOOLS AND NOT FEEDBENCH_STATIC)
  add_executable(no_uring rigs/no_uring.cpp)
  add_library(mock_nvml SHARED rigs/mock_nvml.cpp)
  set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvml)
  # As drivers since CUDA 12.5, and as older ones.
  foreach(version IN ITEMS 12050 12000)
    add_library(mock_cuda_${version} SHARED rigs/mock_cuda.cpp)
    target_compile_definitions(mock_cuda_${version} PRIVATE CUDA_VERSION=${version})
    set_target_properties(mock_cuda_${version} PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY cuda-${version})
  endforeach()
  feedbench_find(fuse HEADER fuse3/fuse.h LIBRARIES fuse3 PACKAGE libfuse3-dev libfuse3)
  if(TARGET feedbench_dep::fuse)
    add_executable(slowfs rigs/slowfs.cpp)
    target_compile_definitions(slowfs PRIVATE _FILE_OFFSET_BITS=64)
    target_link_libraries(slowfs PRIVATE feedbench_dep::fuse Threads::Threads)
  endif()
endif()
