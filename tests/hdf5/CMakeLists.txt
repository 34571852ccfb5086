if(CKPT_HAVE_HDF5 AND TARGET ckpt-convert)
  ckpt_add_test(hdf5 common.c test_foreign.c test_round_trip.c
    LIBRARIES ckpt_hdf5 test_describe DEPENDS ckpt-convert ckpt-inspect)
  ckpt_add_pytest(hdf5_python)
  set_tests_properties(hdf5_python PROPERTIES ENVIRONMENT "CKPT_MPIEXEC=${MPIEXEC_EXECUTABLE}")
endif()
