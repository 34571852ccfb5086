! scrf.h in fixed form: one unnamed checkpoint in each run, which holds
! the number of runs so far.
      PROGRAM FIXED
      IMPLICIT NONE
      INCLUDE 'scrf.h'
      EXTERNAL MPI_INIT, MPI_FINALIZE
      CHARACTER*(SCR_MAX_FILENAME) NAME, PATH
      INTEGER FLAG, IERR, RUNS
      CALL MPI_INIT(IERR)
      CALL SCR_INIT(IERR)
      RUNS = 0
      NAME = 'none'
      CALL SCR_HAVE_RESTART(FLAG, NAME, IERR)
      IF (FLAG .EQ. 1) THEN
         CALL SCR_START_RESTART(NAME, IERR)
         CALL SCR_ROUTE_FILE('runs', PATH, IERR)
         OPEN (10, FILE=PATH, STATUS='OLD')
         READ (10, *) RUNS
         CLOSE (10)
         CALL SCR_COMPLETE_RESTART(1, IERR)
      END IF
      WRITE (*, '(A,I2)') TRIM(NAME), RUNS
      CALL SCR_START_CHECKPOINT(IERR)
      CALL SCR_ROUTE_FILE('runs', PATH, IERR)
      OPEN (10, FILE=PATH, STATUS='REPLACE')
      WRITE (10, *) RUNS + 1
      CLOSE (10)
      CALL SCR_COMPLETE_CHECKPOINT(1, IERR)
      IF (IERR .NE. SCR_SUCCESS) STOP 1
      CALL SCR_FINALIZE(IERR)
      CALL MPI_FINALIZE(IERR)
      END
