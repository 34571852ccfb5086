if(CKPT_HAVE_HDF5 AND TARGET ckpt-convert)
  ckpt_add_test(hdf5 common.c test_foreign.c test_round_trip.c
    LIBRARIES ckpt_hdf5 test_describe DEPENDS ckpt-convert ckpt-inspect)
endif()
