! The assertion of the Fortran workers.
module checks
  use, intrinsic :: iso_fortran_env
  use ckpt
  implicit none
  integer :: rank, ranks
contains
  subroutine check(holds, claim)
    logical, intent(in) :: holds
    character(*), intent(in) :: claim
    if (holds) return
    write (error_unit, '(a, i0, 4a)') 'rank ', rank, ': ', claim, ': ', ckpt_last_error()
    error stop 1
  end subroutine
end module
