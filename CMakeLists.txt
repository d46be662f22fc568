cmake_minimum_required(VERSION 3.16)
# There is no C++ to build, but GNU Radio's package file needs the language enabled.
project(gr-amc CXX)
enable_testing()

find_package(Gnuradio 3.10 REQUIRED)
include(GrPython)
# GNU Radio's package file hides a user's choice behind a plain variable of the same name.
set(python $CACHE{PYTHON_EXECUTABLE})

set(source_path "${PROJECT_SOURCE_DIR}/lib:${PROJECT_SOURCE_DIR}/python:${PROJECT_SOURCE_DIR}/apps:$ENV{PYTHONPATH}")
if(NOT DEFINED FETCH_DEPENDENCIES)
    execute_process(
        COMMAND ${CMAKE_COMMAND} -E env "PYTHONPATH=${source_path}"
            ${python} -B ${PROJECT_SOURCE_DIR}/apps/amcapp/health/probes.py library
        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    string(COMPARE NOTEQUAL "${status}" 0 lacks_dependencies)
endif()
option(FETCH_DEPENDENCIES "Have pip fetch PyTorch and the rest into a folder of gr-amc's own" ${lacks_dependencies})

get_filename_component(site ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH site ${CMAKE_INSTALL_PREFIX} ${site})
set(code ${site})
set(test_python ${python})
if(FETCH_DEPENDENCIES)
    # Among the system's packages, they would replace the versions that other programs use.
    set(code lib/gr-amc)
    message(STATUS "make will fetch PyTorch and the other Python dependencies, to be installed in ${code}")
    set(environment ${PROJECT_BINARY_DIR}/environment)
    set(test_python ${environment}/bin/python)
    add_custom_command(
        OUTPUT ${environment}/installed
        COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/environment.py ${environment}
        COMMAND ${CMAKE_COMMAND} -E touch ${environment}/installed
        DEPENDS pyproject.toml
        VERBATIM)
    add_custom_target(dependencies ALL DEPENDS ${environment}/installed)
    install(DIRECTORY ${environment}/lib/python${PYTHON_VERSION_MAJOR}.${PYTHON_VERSION_MINOR}/site-packages/
        DESTINATION ${code} USE_SOURCE_PERMISSIONS MESSAGE_NEVER
        REGEX "site-packages/(pip|pip-[^/]*|[^/]*gr_amc[^/]*)$" EXCLUDE)

    file(RELATIVE_PATH code_from_site ${CMAKE_INSTALL_PREFIX}/${site} ${CMAKE_INSTALL_PREFIX}/${code})
    set(LINK_FOLDERS "[\"${code_from_site}\"]")
    execute_process(COMMAND ${python} -c "import sys; print(ascii(sys.base_prefix), end='')" OUTPUT_VARIABLE LINK_PREFIX)
    configure_file(apps/amcapp/health/link.py.in link.py @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/link.py DESTINATION ${site}/gnuradio RENAME amc.py)
    install(FILES ${PROJECT_BINARY_DIR}/link.py DESTINATION ${site} RENAME amclib.py)
endif()

set(sources_only PATTERN __pycache__ EXCLUDE)
install(DIRECTORY lib/amclib apps/amcapp python/gnuradio DESTINATION ${code} ${sources_only})
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION share/gnuradio/examples/amc ${sources_only})

configure_file(apps/gr-amc.in gr-amc @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/gr-amc DESTINATION bin)

file(GLOB block_tests tests/blocks/qa_*.py)
foreach(path ${block_tests})
    get_filename_component(name ${path} NAME_WE)
    add_test(NAME ${name} COMMAND ${test_python} -B ${path})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${source_path};OMP_NUM_THREADS=1")
endforeach()
