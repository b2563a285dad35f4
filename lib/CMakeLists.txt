# feedbench_library(NAME MODULES...) builds feedbench::NAME from the sources of those modules.
function(feedbench_library name)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  if(FEEDBENCH_OPENCV)
    list(FILTER sources EXCLUDE REGEX "/opencv_absent\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/opencv\\.cpp$")
  endif()
  if(TARGET feedbench_dep::ffmpeg)
    list(FILTER sources EXCLUDE REGEX "/ffmpeg_absent\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/video/ffmpeg/")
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

feedbench_library(loader core io host store readers decode loader)
# Highway includes these again for each instruction set.
set_property(SOURCE decode/kernels.cpp decode/idct.cpp decode/stuffing.cpp decode/raster/rows.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(feedbench_loader
  PUBLIC Threads::Threads
  PRIVATE feedbench_dep::uring feedbench_dep::hwy feedbench_dep::isal
    feedbench_dep::png feedbench_dep::tiff feedbench_dep::webp feedbench_dep::deflate feedbench_dep::jpeg
    feedbench_dep::archive feedbench_dep::fmt feedbench_dep::yaml feedbench_dep::simdjson
    feedbench_dep::snappy feedbench_dep::zstd feedbench_dep::lz4 feedbench_dep::pugixml ${CMAKE_DL_LIBS}
    $<BUILD_INTERFACE:feedbench_dep::boost> $<BUILD_INTERFACE:feedbench_dep::curl>
    $<BUILD_INTERFACE:feedbench_dep::openssl>)
if(FEEDBENCH_OPENCV)
  target_link_libraries(feedbench_loader PRIVATE feedbench_dep::opencv)
endif()
if(TARGET feedbench_dep::ffmpeg)
  target_link_libraries(feedbench_loader PRIVATE $<BUILD_INTERFACE:feedbench_dep::ffmpeg>)
endif()

if(FEEDBENCH_SUITE)
  feedbench_library(suite probe prepare result diagnose report suite watch)
  target_link_libraries(feedbench_suite
    PUBLIC feedbench::loader
    PRIVATE feedbench_dep::benchmark feedbench_dep::fmt $<BUILD_INTERFACE:feedbench_dep::json> ${CMAKE_DL_LIBS})
  include(watch/embed_hook.cmake)
  set_property(SOURCE suite/describe.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    FEEDBENCH_VERSION="${PROJECT_VERSION}" FEEDBENCH_BUILD_TYPE="$<CONFIG>")
endif()

if(FEEDBENCH_PYTHON)
  add_subdirectory(python)
endif()
