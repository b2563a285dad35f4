# feedbench_library(NAME MODULES...) builds feedbench::NAME from the sources of those modules.
function(feedbench_library name)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/opencv/plugin\\.cpp$")
  if(TARGET feedbench_dep::ffmpeg)
    list(FILTER sources EXCLUDE REGEX "/ffmpeg_absent\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/video/ffmpeg/")
  endif()
  if(TARGET feedbench_dep::hdf5)
    list(FILTER sources EXCLUDE REGEX "/hdf5_absent\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/arrays/hdf5/")
  endif()
  add_library(feedbench_${name} ${sources})
  feedbench_group_by_module(feedbench_${name})
  add_library(feedbench::${name} ALIAS feedbench_${name})
  set_target_properties(feedbench_${name} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN;${CMAKE_INSTALL_RPATH}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_features(feedbench_${name} PUBLIC cxx_std_20)
  target_include_directories(feedbench_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

feedbench_library(loader core io host store readers pixels decode loader)
# Highway includes these again for each instruction set.
set_property(SOURCE decode/kernels.cpp decode/idct.cpp decode/stuffing.cpp decode/raster/rows.cpp pixels/kernels.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# It stands for OpenCV's loops, which are scalar, and round without a call.
set_source_files_properties(decode/area_resize.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-fno-tree-vectorize;-fno-math-errno")
# Loops with choices vectorise only without traps.
target_compile_options(feedbench_loader PRIVATE -fno-trapping-math)
target_link_libraries(feedbench_loader
  PUBLIC Threads::Threads
  PRIVATE feedbench_dep::uring feedbench_dep::hwy feedbench_dep::isal
    feedbench_dep::png feedbench_dep::tiff feedbench_dep::webp feedbench_dep::deflate feedbench_dep::jpeg
    feedbench_dep::archive feedbench_dep::fmt feedbench_dep::yaml feedbench_dep::simdjson
    feedbench_dep::snappy feedbench_dep::zstd feedbench_dep::lz4 feedbench_dep::pugixml
    feedbench_dep::utf8proc feedbench_dep::zlib ${CMAKE_DL_LIBS}
    $<BUILD_INTERFACE:feedbench_dep::boost> $<BUILD_INTERFACE:feedbench_dep::curl>
    $<BUILD_INTERFACE:feedbench_dep::openssl>)
# What differs between the usual build and the static one stays out of the modules' units, so that a
# compiler cache serves both.
file(GLOB video_sources readers/formats/video/ffmpeg/*.cpp readers/formats/video/ffmpeg_absent.cpp)
set_property(SOURCE ${video_sources} PROPERTY UNITY_GROUP ffmpeg)
file(GLOB hdf5_sources readers/formats/arrays/hdf5/*.cpp readers/formats/arrays/hdf5_absent.cpp)
set_property(SOURCE ${hdf5_sources} PROPERTY UNITY_GROUP hdf5)
set_property(SOURCE decode/opencv/embedded.cpp decode/raster/avif.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
set_property(SOURCE core/shared_library.cpp decode/raster/tiff_pixels.cpp store/http/curl.cpp PROPERTY COMPILE_DEFINITIONS
  FEEDBENCH_STATIC=$<BOOL:${FEEDBENCH_STATIC}> FEEDBENCH_LINKS_CURL=$<BOOL:${is_self_contained}>)

if(TARGET feedbench_dep::opencv)
  add_library(feedbench_opencv MODULE decode/opencv/plugin.cpp)
  target_include_directories(feedbench_opencv PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(feedbench_opencv PRIVATE feedbench_dep::opencv)
  target_link_options(feedbench_opencv PRIVATE -s LINKER:--no-undefined)
  # The generator expression keeps a folder for each configuration from being added.
  set_target_properties(feedbench_opencv PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
  set(plugin ${CMAKE_CURRENT_BINARY_DIR}/libfeedbench_opencv.so)
  add_dependencies(feedbench_loader feedbench_opencv)
  set_source_files_properties(decode/opencv/embedded.cpp PROPERTIES OBJECT_DEPENDS ${plugin}
    COMPILE_DEFINITIONS FEEDBENCH_OPENCV_PLUGIN="${plugin}" COMPILE_OPTIONS "-fno-lto;-isystem${FEEDBENCH_opencv_INCLUDE_DIR}")
endif()
if(TARGET feedbench_dep::ffmpeg)
  target_link_libraries(feedbench_loader PRIVATE $<BUILD_INTERFACE:feedbench_dep::ffmpeg>)
endif()

foreach(name avif hdf5)
  string(TOUPPER ${name} capitals)
  if(TARGET feedbench_dep::${name})
    target_link_libraries(feedbench_loader PRIVATE $<BUILD_INTERFACE:feedbench_dep::${name}>)
    target_compile_definitions(feedbench_loader PRIVATE
      $<IF:$<BOOL:${is_self_contained}>,FEEDBENCH_LINKS_${capitals},FEEDBENCH_${capitals}_LIBRARY="${FEEDBENCH_${name}_SONAME}">)
  endif()
endforeach()
if(FEEDBENCH_MANYLINUX)
  target_compile_definitions(feedbench_loader PRIVATE FEEDBENCH_CARRIED_FFMPEG="libfeedbench_ffmpeg.so")
endif()

if(FEEDBENCH_SUITE)
  feedbench_library(suite probe prepare result diagnose report suite watch)
  target_link_libraries(feedbench_suite
    PUBLIC feedbench::loader
    PRIVATE feedbench_dep::benchmark feedbench_dep::fmt feedbench_dep::zlib ${CMAKE_DL_LIBS}
      $<BUILD_INTERFACE:feedbench_dep::json> $<BUILD_INTERFACE:feedbench_dep::boost>)
  if(FEEDBENCH_STATIC) # It stays under 20 MB. Only probing and painting images need speed here.
    target_compile_options(feedbench_suite PRIVATE -Os)
    file(GLOB hot_sources probe/*.cpp prepare/painter.cpp prepare/synthetic.cpp)
    set_property(SOURCE ${hot_sources} PROPERTY COMPILE_OPTIONS -O3)
  endif()
  include(watch/embed_hook.cmake)
  include(suite/workloads/embed.cmake)
  set_property(SOURCE suite/describe.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    FEEDBENCH_VERSION="${PROJECT_VERSION}" FEEDBENCH_BUILD_TYPE="$<CONFIG>")
endif()

if(FEEDBENCH_PYTHON)
  add_subdirectory(python)
endif()
