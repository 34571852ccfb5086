! The calls that take the caller's data, of any type and rank. They go straight to descriptors.c:
! through a Fortran wrapper, gfortran would pass a section such as particles%id as a temporary
! copy, which is gone by the time of the commit.
module ckpt_array_calls
  use ckpt_types
  implicit none

  abstract interface
    ! Moves the `size` bytes at `offset`, which counts from 0, and returns a status.
    integer(c_int) function ckpt_mover(context, offset, size, bytes) bind(C)
      import
      type(c_ptr), value :: context, bytes
      integer(c_int64_t), value :: offset
      integer(c_size_t), value :: size
    end function
  end interface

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

    subroutine ckpt_put_rows(w, name, data, total, ids, flags, type, status) &
        bind(C, name='ckpt_fortran_put_rows')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: name
      type(*), intent(in), target :: data(..)
      integer(c_int64_t), intent(in) :: total, ids(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_rows(r, name, data, ids, flags, type, status) &
        bind(C, name='ckpt_fortran_get_rows')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: name
      type(*), intent(inout), target :: data(..)
      integer(c_int64_t), intent(in) :: ids(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_put_ragged(w, name, offsets, values, total, ids, flags, type, status) &
        bind(C, name='ckpt_fortran_put_ragged')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: name
      integer(c_int64_t), intent(in), target :: offsets(:)
      type(*), intent(in), target :: values(:)
      integer(c_int64_t), intent(in) :: total, ids(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_ragged(r, name, offsets, values, ids, flags, type, status) &
        bind(C, name='ckpt_fortran_get_ragged')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: name
      integer(c_int64_t), intent(inout), target :: offsets(:)
      type(*), intent(inout), target, optional :: values(:)
      integer(c_int64_t), intent(in) :: ids(:)
      integer(c_int), intent(in), optional :: flags, type
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_put_array_from(w, name, type, count, fill, context, shape, start, flags, &
                                   status) &
        bind(C, name='ckpt_fortran_put_array_from')
      import
      type(ckpt_writer), intent(in) :: w
      character(*, c_char), intent(in) :: name
      integer(c_int), intent(in) :: type
      integer(c_int64_t), intent(in) :: count(:)
      procedure(ckpt_mover) :: fill
      type(c_ptr), intent(in), optional :: context
      integer(c_int64_t), intent(in), optional :: shape(:), start(:)
      integer(c_int), intent(in), optional :: flags
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine ckpt_get_array_to(r, name, type, count, take, context, shape, start, flags, status) &
        bind(C, name='ckpt_fortran_get_array_to')
      import
      type(ckpt_reader), intent(in) :: r
      character(*, c_char), intent(in) :: name
      integer(c_int), intent(in) :: type
      integer(c_int64_t), intent(in) :: count(:)
      procedure(ckpt_mover) :: take
      type(c_ptr), intent(in), optional :: context
      integer(c_int64_t), intent(in), optional :: shape(:), start(:)
      integer(c_int), intent(in), optional :: flags
      integer(c_int), intent(out), optional :: status
    end subroutine
  end interface

end module
