! The calls that take the caller's data, of any type and rank. They go straight to descriptors.c:
! through a Fortran wrapper, gfortran would pass a section such as particles%id as a temporary
! copy, which is gone by the time of the commit.
module ckpt_array_calls
  use ckpt_types
  implicit none

  interface
    subroutine ckpt_put_array(w, name, data, shape, start, flags, type, status) &
        bind(C, name='ckpt_fortran_put_array')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: name
      type(*), intent(in), target :: data(..)
      integer(c_int64_t), intent(in), optional :: shape(:), start(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_array(r, name, data, shape, start, flags, type, status) &
        bind(C, name='ckpt_fortran_get_array')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: name
      type(*), intent(inout), target :: data(..)
      integer(c_int64_t), intent(in), optional :: shape(:), start(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_put_file(w, name, data, flags, status) bind(C, name='ckpt_fortran_put_file')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: name
      type(*), intent(in), target :: data(..)
      integer(c_int), intent(in), optional :: flags
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_file(r, name, data, offset, status) bind(C, name='ckpt_fortran_get_file')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: name
      type(*), intent(inout), target :: data(..)
      integer(c_int64_t), intent(in), optional :: offset
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_put_attr(w, key, values, owner, type, status) &
        bind(C, name='ckpt_fortran_put_attr')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: key
      type(*), intent(in) :: values(..)
      character(*, c_char), intent(in), optional :: owner
      integer(c_int), intent(in), optional :: type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_attr(r, key, values, owner, type, status) &
        bind(C, name='ckpt_fortran_get_attr')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: key
      type(*), intent(inout) :: values(..)
      character(*, c_char), intent(in), optional :: owner
      integer(c_int), intent(in), optional :: type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_read_attr(r, key, values, owner, flags, type, status) &
        bind(C, name='ckpt_fortran_read_attr')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: key
      type(*), intent(inout) :: values(..)
      character(*, c_char), intent(in), optional :: owner
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine
  end interface

end module
