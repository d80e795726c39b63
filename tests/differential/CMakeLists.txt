weft_add_test(differential weft differential.c HELPERS generator.c)
