cmake_minimum_required(VERSION 3.16)
# There is no C++ to build, but GNU Radio's package file needs the language enabled.
project(gr-amc CXX)
enable_testing()

find_package(Gnuradio 3.10 REQUIRED)
include(GrPython)

set(sources_only PATTERN __pycache__ EXCLUDE)
install(DIRECTORY lib/amclib apps/amcapp python/gnuradio DESTINATION ${GR_PYTHON_DIR} ${sources_only})
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION share/gnuradio/examples/amc ${sources_only})

configure_file(apps/gr-amc.in gr-amc @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gr-amc DESTINATION bin)

file(GLOB block_tests tests/qa_*.py)
foreach(path ${block_tests})
    get_filename_component(name ${path} NAME_WE)
    add_test(NAME ${name} COMMAND ${PYTHON_EXECUTABLE} ${path})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
        "PYTHONPATH=${PROJECT_SOURCE_DIR}/lib:${PROJECT_SOURCE_DIR}/python:$ENV{PYTHONPATH}")
endforeach()
