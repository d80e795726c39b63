# A sanitized library needs its runtime in the user's program too, and has nothing new to show here.
if(WEFT_INSTALL AND WEFT_BUILD_STATIC AND NOT WEFT_SANITIZE)
    weft_add_python_test(install)
endif()
