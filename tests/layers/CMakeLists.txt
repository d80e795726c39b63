if(NOT WEFT_SANITIZE)
    weft_add_python_test(layers)
endif()
