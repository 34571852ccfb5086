! use ckpt: the Fortran interface. Each call does what the call of that name in ckpt.h does.
!
! A collective call must be given `status`. For a local call on a writer or reader it is optional,
! since a failure also fails the commit or finish. After a failure, lists and strings are empty.
module ckpt
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm
  use ckpt_types
  use ckpt_c_calls
  use ckpt_array_calls
  implicit none
  private

  public :: CKPT_OK, CKPT_ENOENT, CKPT_EEXIST, CKPT_EARG, CKPT_EMISMATCH, CKPT_ETILING, &
            CKPT_ECORRUPT, CKPT_EVERSION, CKPT_ESTALE, CKPT_EBUSY, CKPT_EREJECTED, CKPT_ELIMIT, &
            CKPT_ENOSPC, CKPT_EIO, CKPT_ENOMEM
  public :: CKPT_READ, CKPT_CREATE, CKPT_OVERWRITE, CKPT_APPEND
  public :: CKPT_I8, CKPT_I16, CKPT_I32, CKPT_I64, CKPT_U8, CKPT_U16, CKPT_U32, CKPT_U64, &
            CKPT_F32, CKPT_F64, CKPT_C64, CKPT_C128, CKPT_TEXT, CKPT_F16, CKPT_BF16, CKPT_BOOL
  public :: CKPT_CHECKPOINT, CKPT_OUTPUT, CKPT_FAILED, CKPT_REPLACE, CKPT_LOCAL, CKPT_PINNED
  public :: CKPT_COPY, CKPT_SHARED, CKPT_JOINED, CKPT_UNTILED, CKPT_MAX_DIMS
  public :: ckpt_put_rows, ckpt_get_rows, ckpt_put_ragged, ckpt_get_ragged, ckpt_array_blocks, &
            ckpt_mover, ckpt_put_array_from, ckpt_get_array_to
  public :: CKPT_CONVERT, CKPT_OPTIONAL, ckpt_read_attr
  public :: ckpt_container, ckpt_writer, ckpt_reader, ckpt_step, ckpt_entry, ckpt_attr, ckpt_box
  public :: ckpt_last_error, ckpt_status_name, ckpt_type_name, ckpt_version
  public :: ckpt_open, ckpt_open_serial, ckpt_close, ckpt_refresh, ckpt_list_steps, &
            ckpt_find_step, ckpt_get_current, ckpt_truncate, ckpt_drop, ckpt_set_current, ckpt_pin
  public :: ckpt_begin, ckpt_put_array, ckpt_put_file, ckpt_put_path, ckpt_put_attr, &
            ckpt_route_write, ckpt_flush, ckpt_commit, ckpt_commit_async, ckpt_test, ckpt_wait
  public :: ckpt_bypassed
  public :: ckpt_due, ckpt_last_cost, ckpt_cost
  public :: ckpt_restart, ckpt_refused, ckpt_select, ckpt_reader_step, ckpt_stat, ckpt_list, &
            ckpt_list_attrs, ckpt_assigned_files, ckpt_writer_files, ckpt_writer_blocks, &
            ckpt_get_attr, ckpt_get_file, ckpt_get_array, ckpt_fetch, ckpt_route_read, &
            ckpt_route_release, ckpt_bcast_file, ckpt_finish

  interface ckpt_open
    module procedure open_with_integer, open_with_mpi_comm
  end interface

contains

  subroutine report(result, status)
    integer, intent(in) :: result
    integer, intent(out), optional :: status
    if (present(status)) status = result
  end subroutine

  integer function or_else(flags, default)
    integer, intent(in), optional :: flags
    integer, intent(in) :: default
    or_else = default
    if (present(flags)) or_else = flags
  end function

  logical(c_bool) function or_true(valid)
    logical, intent(in), optional :: valid
    or_true = .true.
    if (present(valid)) or_true = valid
  end function

  function ckpt_last_error() result(string)
    character(:), allocatable :: string
    string = from_c(c_last_error())
  end function

  function ckpt_version() result(string)
    character(:), allocatable :: string
    string = from_c(c_version())
  end function

  function ckpt_status_name(status) result(string)
    integer, intent(in) :: status
    character(:), allocatable :: string
    string = from_c(c_status_name(status))
  end function

  function ckpt_type_name(type) result(string)
    integer, intent(in) :: type
    character(:), allocatable :: string
    string = from_c(c_type_name(type))
  end function

  ! ---- Containers ----

  subroutine open_with_integer(comm, path, mode, c, status, options)
    integer, intent(in) :: comm
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    type(ckpt_container), intent(out) :: c
    integer, intent(out) :: status
    character(*), intent(in), optional :: options
    status = c_open(comm, to_c(path), mode, to_c(options), c%handle)
  end subroutine

  subroutine open_with_mpi_comm(comm, path, mode, c, status, options)
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    type(ckpt_container), intent(out) :: c
    integer, intent(out) :: status
    character(*), intent(in), optional :: options
    call open_with_integer(comm%MPI_VAL, path, mode, c, status, options)
  end subroutine

  subroutine ckpt_open_serial(path, mode, c, status, options)
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    type(ckpt_container), intent(out) :: c
    integer, intent(out) :: status
    character(*), intent(in), optional :: options
    status = c_open_serial(to_c(path), mode, to_c(options), c%handle)
  end subroutine

  subroutine ckpt_close(c, status)
    type(ckpt_container), intent(inout) :: c
    integer, intent(out) :: status
    status = c_close(c%handle)
    if (status /= CKPT_EARG) c%handle = c_null_ptr
  end subroutine

  subroutine ckpt_refresh(c, status, writer_active)
    type(ckpt_container), intent(in) :: c
    integer, intent(out) :: status
    logical, intent(out), optional :: writer_active
    logical(c_bool) :: active
    active = .false.
    status = c_refresh(c%handle, active)
    if (present(writer_active)) writer_active = active
  end subroutine

  subroutine ckpt_list_steps(c, steps, status)
    type(ckpt_container), intent(in) :: c
    type(ckpt_step), allocatable, intent(out) :: steps(:)
    integer, intent(out) :: status
    type(c_array) :: found
    call report(c_list_steps(c%handle, found%items, found%count), status)
    call convert_all(found, steps)
  end subroutine

  subroutine ckpt_find_step(c, number, step, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    type(ckpt_step), intent(out) :: step
    integer, intent(out) :: status
    type(c_step) :: found
    status = c_find_step(c%handle, number, found)
    if (status == CKPT_OK) call convert(found, step)
  end subroutine

  subroutine ckpt_get_current(c, number, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(out) :: number
    integer, intent(out) :: status
    number = 0
    status = c_get_current(c%handle, number)
  end subroutine

  subroutine ckpt_truncate(c, last_kept, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: last_kept
    integer, intent(out) :: status
    status = c_truncate(c%handle, last_kept)
  end subroutine

  subroutine ckpt_drop(c, number, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    integer, intent(out) :: status
    status = c_drop(c%handle, number)
  end subroutine

  subroutine ckpt_set_current(c, number, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    integer, intent(out) :: status
    status = c_set_current(c%handle, number)
  end subroutine

  subroutine ckpt_pin(c, number, status, pinned)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    integer, intent(out) :: status
    logical, intent(in), optional :: pinned
    status = c_pin(c%handle, number, or_true(pinned))
  end subroutine

  ! ---- Writing a step ----

  subroutine ckpt_begin(c, number, w, status, flags, label)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    type(ckpt_writer), intent(out) :: w
    integer, intent(out) :: status
    integer, intent(in), optional :: flags
    character(*), intent(in), optional :: label
    status = c_begin(c%handle, number, to_c(label), or_else(flags, CKPT_CHECKPOINT), w%handle)
  end subroutine

  subroutine ckpt_put_path(w, name, path, flags, status)
    type(ckpt_writer), intent(in) :: w
    character(*), intent(in) :: name, path
    integer, intent(in), optional :: flags
    integer, intent(out), optional :: status
    call report(c_put_path(w%handle, to_c(name), to_c(path), or_else(flags, 0)), status)
  end subroutine

  subroutine ckpt_route_write(w, name, path, flags, status)
    type(ckpt_writer), intent(in) :: w
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: path
    integer, intent(in), optional :: flags
    integer, intent(out), optional :: status
    type(c_ptr) :: address
    address = c_null_ptr
    call report(c_route_write(w%handle, to_c(name), or_else(flags, 0), address), status)
    path = from_c(address)
  end subroutine

  subroutine ckpt_flush(w, status)
    type(ckpt_writer), intent(in) :: w
    integer, intent(out) :: status
    status = c_flush(w%handle)
  end subroutine

  subroutine ckpt_commit(w, status, valid)
    type(ckpt_writer), intent(inout) :: w
    integer, intent(out) :: status
    logical, intent(in), optional :: valid
    status = c_commit(w%handle, or_true(valid))
    w%handle = c_null_ptr
  end subroutine

  subroutine ckpt_commit_async(w, status, valid)
    type(ckpt_writer), intent(inout) :: w
    integer, intent(out) :: status
    logical, intent(in), optional :: valid
    status = c_commit_async(w%handle, or_true(valid))
    w%handle = c_null_ptr
  end subroutine

  subroutine ckpt_test(c, done, status)
    type(ckpt_container), intent(in) :: c
    logical, intent(out) :: done
    integer, intent(out) :: status
    logical(c_bool) :: finished
    finished = .false.
    status = c_test(c%handle, finished)
    done = finished
  end subroutine

  subroutine ckpt_wait(c, status)
    type(ckpt_container), intent(in) :: c
    integer, intent(out) :: status
    status = c_wait(c%handle)
  end subroutine

  ! ---- When to checkpoint ----

  subroutine ckpt_due(c, checkpoint, stop, status)
    type(ckpt_container), intent(in) :: c
    logical, intent(out) :: checkpoint, stop
    integer, intent(out) :: status
    logical(c_bool) :: saves, stops
    status = c_due(c%handle, saves, stops)
    checkpoint = saves
    stop = stops
  end subroutine

  subroutine ckpt_last_cost(c, cost, status)
    type(ckpt_container), intent(in) :: c
    type(ckpt_cost), intent(out) :: cost
    integer, intent(out) :: status
    status = c_last_cost(c%handle, cost)
  end subroutine

  ! ---- Reading a step ----

  subroutine ckpt_restart(c, r, status)
    type(ckpt_container), intent(in) :: c
    type(ckpt_reader), intent(out) :: r
    integer, intent(out) :: status
    status = c_restart(c%handle, r%handle)
  end subroutine

  subroutine ckpt_refused(c, count, why)
    type(ckpt_container), intent(in) :: c
    integer, intent(out) :: count
    character(:), allocatable, intent(out) :: why
    type(c_ptr) :: address
    address = c_null_ptr
    count = int(c_refused(c%handle, address))
    why = from_c(address)
  end subroutine

  subroutine ckpt_bypassed(c, count, why)
    type(ckpt_container), intent(in) :: c
    integer, intent(out) :: count
    character(:), allocatable, intent(out) :: why
    type(c_ptr) :: address
    address = c_null_ptr
    count = int(c_bypassed(c%handle, address))
    why = from_c(address)
  end subroutine

  subroutine ckpt_select(c, number, r, status)
    type(ckpt_container), intent(in) :: c
    integer(c_int64_t), intent(in) :: number
    type(ckpt_reader), intent(out) :: r
    integer, intent(out) :: status
    status = c_select(c%handle, number, r%handle)
  end subroutine

  subroutine ckpt_reader_step(r, step)
    type(ckpt_reader), intent(in) :: r
    type(ckpt_step), intent(out) :: step
    type(c_step), pointer :: found
    if (.not. c_associated(r%handle)) return
    call c_f_pointer(c_reader_step(r%handle), found)
    call convert(found, step)
  end subroutine

  subroutine ckpt_stat(r, name, entry, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    type(ckpt_entry), intent(out) :: entry
    integer, intent(out) :: status
    type(c_entry) :: found
    status = c_stat(r%handle, to_c(name), found)
    if (status == CKPT_OK) call convert(found, entry)
  end subroutine

  subroutine ckpt_list(r, entries, prefix, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in), optional :: prefix
    type(ckpt_entry), allocatable, intent(out) :: entries(:)
    integer, intent(out), optional :: status
    type(c_array) :: found
    call report(c_list(r%handle, to_c(prefix), found%items, found%count), status)
    call convert_all(found, entries)
  end subroutine

  subroutine ckpt_list_attrs(r, attrs, owner, status)
    type(ckpt_reader), intent(in) :: r
    type(ckpt_attr), allocatable, intent(out) :: attrs(:)
    character(*), intent(in), optional :: owner
    integer, intent(out), optional :: status
    type(c_array) :: found
    if (present(owner)) then
      call report(c_list_attrs(r%handle, to_c(owner), found%items, found%count), status)
    else
      call report(c_list_attrs(r%handle, items=found%items, count=found%count), status)
    end if
    call convert_all(found, attrs)
  end subroutine

  subroutine ckpt_assigned_files(r, files, status)
    type(ckpt_reader), intent(in) :: r
    type(ckpt_entry), allocatable, intent(out) :: files(:)
    integer, intent(out), optional :: status
    type(c_array) :: found
    call report(c_assigned_files(r%handle, found%items, found%count), status)
    call convert_all(found, files)
  end subroutine

  subroutine ckpt_writer_files(r, writer, files, status)
    type(ckpt_reader), intent(in) :: r
    integer, intent(in) :: writer
    type(ckpt_entry), allocatable, intent(out) :: files(:)
    integer, intent(out), optional :: status
    type(c_array) :: found
    call report(c_writer_files(r%handle, writer, found%items, found%count), status)
    call convert_all(found, files)
  end subroutine

  subroutine ckpt_writer_blocks(r, name, writer, blocks, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    integer, intent(in) :: writer
    type(ckpt_box), allocatable, intent(out) :: blocks(:)
    integer, intent(out), optional :: status
    type(c_array) :: found
    call report(c_writer_blocks(r%handle, to_c(name), writer, found%items, found%count), status)
    call convert_all(found, blocks)
  end subroutine

  subroutine ckpt_array_blocks(r, name, blocks, within, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    type(ckpt_box), allocatable, intent(out) :: blocks(:)
    type(ckpt_box), intent(in), optional :: within
    integer, intent(out), optional :: status
    type(c_array) :: found
    type(c_box), target :: window
    type(c_ptr) :: address
    address = c_null_ptr
    if (present(within)) then
      window = box_to_c(within)
      address = c_loc(window)
    end if
    call report(c_array_blocks(r%handle, to_c(name), address, found%items, found%count), status)
    call convert_all(found, blocks)
  end subroutine

  subroutine ckpt_fetch(r, status)
    type(ckpt_reader), intent(in) :: r
    integer, intent(out) :: status
    status = c_fetch(r%handle)
  end subroutine

  subroutine ckpt_route_read(r, name, path, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: path
    integer, intent(out), optional :: status
    type(c_ptr) :: address
    address = c_null_ptr
    call report(c_route_read(r%handle, to_c(name), address), status)
    path = from_c(address)
  end subroutine

  subroutine ckpt_route_release(r, name, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    call report(c_route_release(r%handle, to_c(name)), status)
  end subroutine

  subroutine ckpt_bcast_file(r, name, status)
    type(ckpt_reader), intent(in) :: r
    character(*), intent(in) :: name
    integer, intent(out) :: status
    status = c_bcast_file(r%handle, to_c(name))
  end subroutine

  subroutine ckpt_finish(r, status, valid)
    type(ckpt_reader), intent(inout) :: r
    integer, intent(out) :: status
    logical, intent(in), optional :: valid
    status = c_finish(r%handle, or_true(valid))
    r%handle = c_null_ptr
  end subroutine

end module
