# Finds third-party libraries, for this build and for users of the installed package alike.
# By header and library name, since several of Debian's packages ship no CMake or pkg-config file.

# feedbench_find(NAME HEADER h [SUFFIXES dirs] [LIBRARIES libs] PACKAGE debian-package)
# Defines the target feedbench_dep::NAME, or adds the package to FEEDBENCH_MISSING.
function(feedbench_find name)
  cmake_parse_arguments(arg "" "HEADER;PACKAGE" "SUFFIXES;LIBRARIES" ${ARGN})
  if(TARGET feedbench_dep::${name})
    return()
  endif()
  find_path(FEEDBENCH_${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIXES})
  set(libraries)
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(FEEDBENCH_${library}_LIBRARY ${library})
    list(APPEND libraries ${FEEDBENCH_${library}_LIBRARY})
  endforeach()
  if("${FEEDBENCH_${name}_INCLUDE_DIR};${libraries}" MATCHES "-NOTFOUND")
    set(FEEDBENCH_MISSING ${FEEDBENCH_MISSING} ${arg_PACKAGE} PARENT_SCOPE)
    return()
  endif()
  add_library(feedbench_dep::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(feedbench_dep::${name} INTERFACE ${FEEDBENCH_${name}_INCLUDE_DIR})
  target_link_libraries(feedbench_dep::${name} INTERFACE ${libraries})
endfunction()

# What feedbench::loader links.
macro(feedbench_find_loader_libraries with_opencv)
  feedbench_find(uring HEADER liburing.h LIBRARIES uring PACKAGE liburing-dev)
  feedbench_find(jpeg HEADER jpeglib.h LIBRARIES jpeg PACKAGE libjpeg62-turbo-dev)
  feedbench_find(hwy HEADER hwy/highway.h LIBRARIES hwy PACKAGE libhwy-dev)
  feedbench_find(isal HEADER isa-l/crc.h LIBRARIES isal PACKAGE libisal-dev)
  feedbench_find(archive HEADER archive.h LIBRARIES archive PACKAGE libarchive-dev)
  feedbench_find(fmt HEADER fmt/format.h LIBRARIES fmt PACKAGE libfmt-dev)
  feedbench_find(yaml HEADER yaml-cpp/yaml.h LIBRARIES yaml-cpp PACKAGE libyaml-cpp-dev)
  feedbench_find(simdjson HEADER simdjson.h LIBRARIES simdjson PACKAGE libsimdjson-dev)
  feedbench_find(snappy HEADER snappy.h LIBRARIES snappy PACKAGE libsnappy-dev)
  feedbench_find(zstd HEADER zstd.h LIBRARIES zstd PACKAGE libzstd-dev)
  feedbench_find(lz4 HEADER lz4frame.h LIBRARIES lz4 PACKAGE liblz4-dev)
  feedbench_find(pugixml HEADER pugixml.hpp LIBRARIES pugixml PACKAGE libpugixml-dev)
  if(${with_opencv})
    feedbench_find(opencv HEADER opencv2/imgcodecs.hpp SUFFIXES opencv5 opencv4
      LIBRARIES opencv_imgcodecs opencv_imgproc opencv_core PACKAGE libopencv-imgcodecs-dev)
  endif()
endmacro()

# What feedbench::suite adds.
macro(feedbench_find_suite_libraries)
  feedbench_find(benchmark HEADER benchmark/benchmark.h LIBRARIES benchmark PACKAGE libbenchmark-dev)
endmacro()
