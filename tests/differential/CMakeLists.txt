weft_add_test(differential weft differential.c generator.c)
