! The calls of ckpt.h that take no array, as Fortran sees them.
module ckpt_c_calls
  use ckpt_types
  implicit none

  abstract interface
    integer(c_int) function plain_call(handle) bind(C)
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function numbered_call(handle, number) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: number
    end function

    integer(c_int) function ending_call(handle, valid) bind(C)
      import
      type(c_ptr), value :: handle
      logical(c_bool), value :: valid
    end function

    integer(c_int) function pinning_call(handle, number, pinned) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int64_t), value :: number
      logical(c_bool), value :: pinned
    end function

    integer(c_int) function asking_call(handle, answer) bind(C)
      import
      type(c_ptr), value :: handle
      logical(c_bool), intent(inout) :: answer
    end function

    integer(c_int) function named_call(handle, name) bind(C)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function whole_listing_call(handle, items, count) bind(C)
      import
      type(c_ptr), value :: handle
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function
  end interface

  procedure(plain_call), bind(C, name='ckpt_close') :: c_close
  procedure(plain_call), bind(C, name='ckpt_flush') :: c_flush
  procedure(plain_call), bind(C, name='ckpt_wait') :: c_wait
  procedure(plain_call), bind(C, name='ckpt_fetch') :: c_fetch
  procedure(numbered_call), bind(C, name='ckpt_truncate') :: c_truncate
  procedure(numbered_call), bind(C, name='ckpt_drop') :: c_drop
  procedure(numbered_call), bind(C, name='ckpt_set_current') :: c_set_current
  procedure(pinning_call), bind(C, name='ckpt_pin') :: c_pin
  procedure(ending_call), bind(C, name='ckpt_commit') :: c_commit
  procedure(ending_call), bind(C, name='ckpt_commit_async') :: c_commit_async
  procedure(ending_call), bind(C, name='ckpt_finish') :: c_finish
  procedure(asking_call), bind(C, name='ckpt_refresh') :: c_refresh
  procedure(asking_call), bind(C, name='ckpt_test') :: c_test
  procedure(named_call), bind(C, name='ckpt_route_release') :: c_route_release
  procedure(named_call), bind(C, name='ckpt_bcast_file') :: c_bcast_file
  procedure(whole_listing_call), bind(C, name='ckpt_list_steps') :: c_list_steps
  procedure(whole_listing_call), bind(C, name='ckpt_assigned_files') :: c_assigned_files

  interface
    type(c_ptr) function c_last_error() bind(C, name='ckpt_last_error')
      import
    end function

    type(c_ptr) function c_version() bind(C, name='ckpt_version')
      import
    end function

    type(c_ptr) function c_status_name(status) bind(C, name='ckpt_status_name')
      import
      integer(c_int), value :: status
    end function

    type(c_ptr) function c_type_name(type) bind(C, name='ckpt_type_name')
      import
      integer(c_int), value :: type
    end function

    type(c_ptr) function c_reader_step(r) bind(C, name='ckpt_reader_step')
      import
      type(c_ptr), value :: r
    end function

    integer(c_int) function c_due(c, checkpoint, stop) bind(C, name='ckpt_due')
      import
      type(c_ptr), value :: c
      logical(c_bool), intent(out) :: checkpoint, stop
    end function

    integer(c_int) function c_last_cost(c, cost) bind(C, name='ckpt_last_cost')
      import
      type(c_ptr), value :: c
      type(ckpt_cost), intent(inout) :: cost
    end function

    integer(c_size_t) function c_refused(c, why) bind(C, name='ckpt_refused')
      import
      type(c_ptr), value :: c
      type(c_ptr), intent(inout) :: why
    end function

    integer(c_size_t) function c_bypassed(c, why) bind(C, name='ckpt_bypassed')
      import
      type(c_ptr), value :: c
      type(c_ptr), intent(inout) :: why
    end function

    integer(c_int) function c_open(comm, path, mode, options, c) bind(C, name='ckpt__fortran_open')
      import
      integer(c_int), value :: comm, mode
      character(kind=c_char), intent(in) :: path(*), options(*)
      type(c_ptr), intent(inout) :: c
    end function

    integer(c_int) function c_open_serial(path, mode, options, c) bind(C, name='ckpt_open_serial')
      import
      character(kind=c_char), intent(in) :: path(*), options(*)
      integer(c_int), value :: mode
      type(c_ptr), intent(inout) :: c
    end function

    integer(c_int) function c_find_step(c, number, step) bind(C, name='ckpt_find_step')
      import
      type(c_ptr), value :: c
      integer(c_int64_t), value :: number
      type(c_step), intent(out) :: step
    end function

    integer(c_int) function c_get_current(c, number) bind(C, name='ckpt_get_current')
      import
      type(c_ptr), value :: c
      integer(c_int64_t), intent(inout) :: number
    end function

    integer(c_int) function c_begin(c, number, label, flags, w) bind(C, name='ckpt_begin')
      import
      type(c_ptr), value :: c
      integer(c_int64_t), value :: number
      character(kind=c_char), intent(in) :: label(*)
      integer(c_int), value :: flags
      type(c_ptr), intent(inout) :: w
    end function

    integer(c_int) function c_put_path(w, name, path, flags) bind(C, name='ckpt_put_path')
      import
      type(c_ptr), value :: w
      character(kind=c_char), intent(in) :: name(*), path(*)
      integer(c_int), value :: flags
    end function

    integer(c_int) function c_route_write(w, name, flags, path) bind(C, name='ckpt_route_write')
      import
      type(c_ptr), value :: w
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: flags
      type(c_ptr), intent(inout) :: path
    end function

    integer(c_int) function c_restart(c, r) bind(C, name='ckpt_restart')
      import
      type(c_ptr), value :: c
      type(c_ptr), intent(inout) :: r
    end function

    integer(c_int) function c_select(c, number, r) bind(C, name='ckpt_select')
      import
      type(c_ptr), value :: c
      integer(c_int64_t), value :: number
      type(c_ptr), intent(inout) :: r
    end function

    integer(c_int) function c_stat(r, name, entry) bind(C, name='ckpt_stat')
      import
      type(c_ptr), value :: r
      character(kind=c_char), intent(in) :: name(*)
      type(c_entry), intent(out) :: entry
    end function

    integer(c_int) function c_list(r, prefix, items, count) bind(C, name='ckpt_list')
      import
      type(c_ptr), value :: r
      character(kind=c_char), intent(in) :: prefix(*)
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function

    integer(c_int) function c_list_attrs(r, owner, items, count) bind(C, name='ckpt_list_attrs')
      import
      type(c_ptr), value :: r
      character(kind=c_char), intent(in), optional :: owner(*)
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function

    integer(c_int) function c_writer_files(r, writer, items, count) &
        bind(C, name='ckpt_writer_files')
      import
      type(c_ptr), value :: r
      integer(c_int), value :: writer
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function

    integer(c_int) function c_writer_blocks(r, name, writer, items, count) &
        bind(C, name='ckpt_writer_blocks')
      import
      type(c_ptr), value :: r
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: writer
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function

    integer(c_int) function c_array_blocks(r, name, within, items, count) &
        bind(C, name='ckpt_array_blocks')
      import
      type(c_ptr), value :: r, within
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: items
      integer(c_size_t), intent(inout) :: count
    end function

    integer(c_int) function c_route_read(r, name, path) bind(C, name='ckpt_route_read')
      import
      type(c_ptr), value :: r
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: path
    end function
  end interface

end module
