# One program for all the parsers: FUZZ_PARSER chooses. tests/fuzz/run drives it.
feedbench_find(opencv HEADER opencv2/imgcodecs.hpp SUFFIXES opencv5 opencv4
  LIBRARIES opencv_imgcodecs opencv_core PACKAGE libopencv-imgcodecs-dev)
target_compile_options(feedbench_loader PRIVATE -fsanitize=fuzzer-no-link)
add_executable(fuzzer fuzzer.cpp arrays.cpp images.cpp)
target_include_directories(fuzzer PRIVATE .. ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(fuzzer PRIVATE feedbench::loader feedbench_dep::deflate feedbench_dep::jpeg feedbench_dep::opencv)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

add_executable(fuzz_seeds seeds.cpp ../support/fixtures.cpp)
target_include_directories(fuzz_seeds PRIVATE .. ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(fuzz_seeds PRIVATE feedbench::loader feedbench_dep::archive feedbench_dep::deflate z)
