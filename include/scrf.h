! The constants of SCR 3.1, kept in a ckpt container, for Fortran in
! fixed or free form.
! Each call of scr.h is a subroutine of the same name, with a last
! argument IERR. Flags and counts are default INTEGERs.
      INTEGER SCR_SUCCESS
      PARAMETER (SCR_SUCCESS = 0)
      INTEGER SCR_MAX_FILENAME
      PARAMETER (SCR_MAX_FILENAME = 1024)
      INTEGER SCR_FLAG_NONE
      PARAMETER (SCR_FLAG_NONE = 0)
      INTEGER SCR_FLAG_CHECKPOINT
      PARAMETER (SCR_FLAG_CHECKPOINT = 1)
      INTEGER SCR_FLAG_OUTPUT
      PARAMETER (SCR_FLAG_OUTPUT = 2)
