! Runs the scenario that its argument names, on run.ckpt. It uses the module mpi, whose
! communicators are integers; examples/plate.f90 uses mpi_f08.
program fortran_worker
  use, intrinsic :: iso_fortran_env
  use mpi
  use checks
  use ckpt
  implicit none

  type :: particle
    real(real64) :: x(3)
    integer(int32) :: id, kind
  end type

  integer(int64), parameter :: nx = 5, ny = 4, nz = 7
  character(32) :: scenario
  integer :: status
  type(ckpt_container) :: c
  type(ckpt_writer) :: w
  type(ckpt_reader) :: r

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call get_command_argument(1, scenario)
  call ckpt_open(MPI_COMM_WORLD, 'run.ckpt   ', CKPT_APPEND, c, status)
  call expect(CKPT_OK, 'open')

  select case (scenario)
  case ('write_section'); call write_section()
  case ('read_section'); call read_section()
  case ('types'); call types()
  case ('versions'); call versions()
  case ('fields'); call fields()
  case ('attributes'); call attributes()
  case ('files'); call files()
  case ('history'); call history()
  case ('local_tier'); call local_tier()
  case ('bad_puts'); call bad_puts()
  case ('bad_gets'); call bad_gets()
  case default; error stop 'no such scenario'
  end select

  call ckpt_close(c, status)
  call expect(CKPT_OK, 'close')
  if (rank == 0) print '(a, i0)', 'ranks: ', ranks
  call MPI_Finalize(status)

contains

  subroutine expect(expected, what, message)
    integer, intent(in) :: expected
    character(*), intent(in) :: what
    character(*), intent(in), optional :: message
    call check(status == expected, what//' gave '//ckpt_status_name(status))
    if (present(message)) call check(index(ckpt_last_error(), message) > 0, 'no "'//message//'"')
  end subroutine

  subroutine begin()
    call ckpt_begin(c, 1_int64, w, status)
    call expect(CKPT_OK, 'begin')
  end subroutine

  subroutine commit()
    call ckpt_commit(w, status)
    call expect(CKPT_OK, 'commit')
  end subroutine

  subroutine reopen()
    call ckpt_select(c, 1_int64, r, status)
    call expect(CKPT_OK, 'select')
  end subroutine

  subroutine finish()
    call ckpt_finish(r, status)
    call expect(CKPT_OK, 'finish')
  end subroutine

  ! Cell (i, j, k) holds the digits of its indices.
  function pattern() result(u)
    real(real64) :: u(nx, ny, nz)
    integer(int64) :: i, j, k
    u = reshape([(((real(100*i + 10*j + k, real64), i=1, nx), j=1, ny), k=1, nz)], shape(u))
  end function

  ! Split along the last dimension.
  subroutine write_section()
    real(real64), target :: u(-1:nx + 2, 0:ny + 1, 0:nz + 1)
    integer(int64) :: first, last
    first = nz*rank/ranks + 1
    last = nz*(rank + 1)/ranks
    u = -1
    u(1:nx, 1:ny, 1:nz) = pattern()
    call begin()
    call ckpt_put_array(w, 'u', u(1:nx, 1:ny, first:last), [nx, ny, nz], [1_int64, 1_int64, first])
    call commit()
  end subroutine

  ! Split along the first dimension, which leaves ranks past the fifth with nothing.
  subroutine read_section()
    real(real64), target :: u(0:nx + 1, 0:ny + 1, 0:nz + 1), backwards(nx, ny, nz), plane(nx, ny)
    real(real64) :: expected(0:nx + 1, 0:ny + 1, 0:nz + 1), whole(nx, ny, nz)
    integer(int64) :: first, last
    type(ckpt_entry) :: entry
    type(ckpt_box), allocatable :: blocks(:)
    first = nx*rank/ranks + 1
    last = nx*(rank + 1)/ranks
    whole = pattern()
    u = -1
    expected = -1
    expected(first:last, 1:ny, 1:nz) = whole(first:last, :, :)

    call reopen()
    call ckpt_stat(r, 'u', entry, status)
    call check(all(entry%shape == [nx, ny, nz]) .and. entry%type == CKPT_F64, 'shape and type')
    call ckpt_writer_blocks(r, 'u', 1, blocks)
    call check(all(blocks(1)%start == [1, 1, 3]) .and. all(blocks(1)%count == [5, 4, 2]), 'block')
    call ckpt_get_array(r, 'u', u(first:last, 1:ny, 1:nz), start=[first, 1_int64, 1_int64])
    call ckpt_get_array(r, 'u', backwards(:, ny:1:-1, :))
    call ckpt_get_array(r, 'u', plane, start=[1_int64, 1_int64, 6_int64])
    call finish()
    call check(all(u == expected), 'the section is filled and its ghosts are untouched')
    call check(all(backwards == whole(:, ny:1:-1, :)), 'a negative stride')
    call check(all(plane == whole(:, :, 6)), 'a plane')
  end subroutine

  subroutine types()
    integer(int8), target :: i8(2) = [-1_int8, 2_int8], eight(2, 1, 1, 2, 1, 1, 1, 3)
    integer(int16), target :: i16(2) = [-3_int16, 4_int16]
    integer(int32), target :: i32(2) = [-5, 6], scalar
    integer(int64), target :: i64(2) = [-7, 8]
    real(real32), target :: f32(2) = [0.5, 1.5]
    complex(real32), target :: c64(1) = (1, 2)
    complex(real64), target :: c128(1) = (3, 4)
    logical, target :: flags(3) = [.true., .false., .true.]
    character(3), target :: words(2) = ['abc', 'de ']
    type(ckpt_entry), allocatable :: entries(:)
    integer :: i
    eight = reshape([(int(i, int8), i=1, 12)], shape(eight))
    call begin()
    call ckpt_put_array(w, 'a/i8', i8)
    call ckpt_put_array(w, 'b/i16', i16)
    call ckpt_put_array(w, 'c/i32', i32)
    call ckpt_put_array(w, 'd/i64', i64)
    call ckpt_put_array(w, 'e/f32', f32)
    call ckpt_put_array(w, 'f/f64', 2.5_real64*ranks)
    call ckpt_put_array(w, 'g/c64', c64)
    call ckpt_put_array(w, 'h/c128', c128)
    call ckpt_put_array(w, 'i/u8', flags)
    call ckpt_put_array(w, 'j/u8', words)
    call ckpt_put_array(w, 'k/u16', i16, type=CKPT_U16)
    call ckpt_put_array(w, 'l/i8', eight)
    call ckpt_put_array(w, 'm/i32', 41 + ranks)
    call commit()

    eight = 0; c128 = 0; flags = .false.; words = ''
    call reopen()
    call ckpt_list(r, entries)
    call check(size(entries) == 13, 'all are listed')
    do i = 1, size(entries)
      call check(entries(i)%name(3:) == ckpt_type_name(entries(i)%type), entries(i)%name)
    end do
    call check(all(entries(10)%shape == [3, 2]), 'bytes lie along a first dimension')
    call ckpt_get_array(r, 'h/c128', c128)
    call ckpt_get_array(r, 'i/u8', flags)
    call ckpt_get_array(r, 'j/u8', words)
    call ckpt_get_array(r, 'l/i8', eight)
    call ckpt_get_array(r, 'm/i32', scalar)
    call finish()
    call check(c128(1) == (3, 4) .and. scalar == 42, 'numbers')
    call check(all(flags .eqv. [.true., .false., .true.]), 'logicals')
    call check(all(words == ['abc', 'de ']), 'strings')
    call check(all(pack(eight, .true.) == [(i, i=1, 12)]), 'rank 8')
    call check(ckpt_status_name(CKPT_ENOMEM) == 'CKPT_ENOMEM', 'the last status')
    call check(ckpt_type_name(CKPT_BOOL) == 'bool', 'the last type')
  end subroutine

  subroutine versions()
    logical, target :: wet(3), every_other(5)
    logical(1), target :: narrow(3)
    character(4), target :: species(2)
    integer(int16), target :: halves(2) = [int(z'3c00', int16), int(z'4100', int16)]
    real(real64), target :: wide(2), absent(2)
    logical :: switches(2)
    character(8) :: unit
    real(real64) :: time
    type(ckpt_entry) :: entry
    wet = [.true., .false., .true.]
    species = ['H2O', 'Ar ']
    call begin()
    call ckpt_put_array(w, 'wet', wet, flags=CKPT_SHARED, type=CKPT_BOOL)
    call ckpt_put_array(w, 'species', species, flags=CKPT_SHARED, type=CKPT_TEXT)
    call ckpt_put_array(w, 'halves', halves, flags=CKPT_SHARED, type=CKPT_F16)
    call ckpt_put_attr(w, 'switches', [.false., .true.], type=CKPT_BOOL)
    call ckpt_put_attr(w, 'time', 0.5)
    call commit()

    every_other = .true.; narrow = .false.; species = ''; absent = 7; unit = 'kelvin'
    switches = [.true., .false.]
    call reopen()
    call ckpt_stat(r, 'wet', entry, status)
    call check(entry%type == CKPT_BOOL .and. all(entry%shape == [3]) .and. entry%shared, 'bool')
    call ckpt_stat(r, 'species', entry, status)
    call check(entry%type == CKPT_TEXT .and. all(entry%shape == [4, 2]), 'text')
    call ckpt_get_array(r, 'wet', every_other(::2))
    call ckpt_get_array(r, 'wet', narrow)
    call ckpt_get_array(r, 'species', species)
    call ckpt_get_array(r, 'halves', wide, flags=CKPT_CONVERT)
    call ckpt_get_array(r, 'absent', absent, flags=CKPT_OPTIONAL, status=status)
    call expect(CKPT_ENOENT, 'an optional array')
    call ckpt_read_attr(r, 'unit', unit, flags=CKPT_OPTIONAL, status=status)
    call expect(CKPT_ENOENT, 'an optional attribute')
    call ckpt_read_attr(r, 'time', time, flags=CKPT_CONVERT)
    call ckpt_get_attr(r, 'switches', switches)
    call finish()
    call check(all(every_other .eqv. [.true., .true., .false., .true., .true.]), 'logicals')
    call check(logical(all(narrow .eqv. wet)), 'logicals of another kind')
    call check(all(switches .eqv. [.false., .true.]), 'an attribute of logicals')
    call check(all(species == ['H2O', 'Ar ']), 'strings')
    call check(all(wide == [1.0, 2.5]) .and. time == 0.5, 'converted values')
    call check(all(absent == 7) .and. unit == 'kelvin', 'defaults stay')
  end subroutine

  ! Rank n has n particles, so rank 0 has none.
  ! Without the (:), gfortran would move the base of the allocatable array to the component.
  subroutine fields()
    type(particle), allocatable, target :: mine(:), everyones(:)
    type(particle), target :: whole(ranks*(ranks - 1)/2)
    integer, target :: counts(ranks)
    integer :: i, first
    allocate (mine(rank), everyones(size(whole)))
    first = rank*(rank - 1)/2
    mine = [(particle([1, 2, 3]*(first + i), first + i, -1), i=1, rank)]
    call begin()
    call ckpt_put_array(w, 'id', mine(:)%id, flags=CKPT_JOINED)
    call ckpt_put_array(w, 'y', mine(:)%x(2), flags=CKPT_JOINED)
    call ckpt_put_array(w, 'whole', mine, flags=CKPT_JOINED)
    call ckpt_put_array(w, 'counts', size(mine), [int(ranks, int64)], [rank + 1_int64])
    call commit()

    everyones = particle(0, 0, 9)
    call reopen()
    call ckpt_get_array(r, 'id', everyones(:)%id)
    call ckpt_get_array(r, 'y', everyones(:)%x(2))
    call ckpt_get_array(r, 'whole', whole)
    call ckpt_get_array(r, 'counts', counts)
    call finish()
    call check(all(everyones%id == [(i, i=1, size(everyones))]), 'joined in order of rank')
    call check(all(everyones%x(2) == 2*everyones%id .and. everyones%x(1) == 0), 'one field')
    call check(all(everyones%kind == 9), 'other fields are untouched')
    call check(all(whole%id == everyones%id .and. whole%x(3) == 3*whole%id), 'a derived type')
    call check(all(counts == [(i, i=0, ranks - 1)]), 'a scalar from each rank')

    ! Only a put that borrowed the very memory of the section can see it change.
    call ckpt_begin(c, 2_int64, w, status)
    call ckpt_put_array(w, 'id', mine(:)%id, flags=CKPT_JOINED)
    mine%id = 0
    call ckpt_commit(w, status)
    call expect(CKPT_EARG, 'commit of a changed section', 'changed')
  end subroutine

  subroutine attributes()
    character(8) :: unit
    real(real64) :: time, origin(3)
    type(ckpt_attr), allocatable :: attrs(:)
    call begin()
    if (rank == 0) call ckpt_put_array(w, 'u', 1.0)
    call ckpt_put_attr(w, 'unit', 'kelvin   ', owner='u')
    call ckpt_put_attr(w, 'time', 0.25_real64)
    call ckpt_put_attr(w, 'origin', [1, 2, 3]*1.0_real64)
    call commit()

    unit = 'xxxxxxxx'
    call reopen()
    call ckpt_get_attr(r, 'unit', unit, owner='u')
    call ckpt_get_attr(r, 'time', time)
    call ckpt_get_attr(r, 'origin', origin)
    call check(unit == 'kelvin' .and. time == 0.25 .and. all(origin == [1, 2, 3]), 'values')
    call ckpt_list_attrs(r, attrs)
    call check(size(attrs) == 2 .and. attrs(1)%key == 'origin' .and. attrs(1)%count == 3, 'step')
    call ckpt_list_attrs(r, attrs, owner='u')
    call check(size(attrs) == 1 .and. attrs(1)%type == CKPT_TEXT .and. attrs(1)%count == 6, 'owner')
    call finish()
  end subroutine

  subroutine files()
    integer(int32), target :: numbers(4), tail(2)
    character(:), allocatable :: path
    character(16) :: name
    type(ckpt_entry), allocatable :: entries(:)
    integer :: unit, value
    write (name, '(a, i0)') 'rank.', rank
    numbers = [1, 2, 3, 4] + rank
    call begin()
    call ckpt_put_file(w, name, numbers)
    if (rank == 0) then
      call ckpt_route_write(w, 'root', path, CKPT_SHARED)
      open (newunit=unit, file=path)
      write (unit, *) 1234
      close (unit)
      call ckpt_put_path(w, 'root.again', path, CKPT_SHARED + CKPT_COPY)
    end if
    call ckpt_flush(w, status)
    call commit()

    call reopen()
    call ckpt_assigned_files(r, entries)
    call check(size(entries) == 1 .and. entries(1)%name == name .and. entries(1)%size == 16, 'mine')
    call ckpt_writer_files(r, 1, entries)
    call check(entries(1)%name == 'rank.1' .and. entries(1)%writer == 1, 'by writer')
    call ckpt_list(r, entries, prefix='root')
    call check(size(entries) == 2 .and. all(entries%shared), 'by prefix')
    call ckpt_get_file(r, name, tail, offset=8_int64)
    call ckpt_fetch(r, status)
    call check(all(tail == numbers(3:)), 'a range of a file')
    call ckpt_bcast_file(r, 'root', status)
    call ckpt_route_read(r, 'root', path)
    open (newunit=unit, file=path, action='read')
    read (unit, *) value
    close (unit)
    call check(value == 1234, 'the root file')
    call ckpt_route_release(r, 'root')
    call finish()
  end subroutine

  ! The first container's local directory exists, and the second's does not.
  subroutine local_tier()
    character(*), parameter :: directories(0:1) = ['.     ', 'absent']
    type(ckpt_container) :: tiered
    type(ckpt_step) :: step
    character(:), allocatable :: why
    integer :: missing, bypassed
    do missing = 0, 1
      call ckpt_open(MPI_COMM_WORLD, achar(iachar('a') + missing), CKPT_CREATE, tiered, status, &
                     options='drain=0 local_dir='//trim(directories(missing)))
      call ckpt_begin(tiered, 1_int64, w, status, CKPT_CHECKPOINT)
      call ckpt_put_file(w, achar(iachar('a') + rank), [rank], flags=CKPT_COPY)
      call ckpt_commit(w, status)
      call expect(CKPT_OK, 'commit')
      call ckpt_find_step(tiered, 1_int64, step, status)
      call ckpt_bypassed(tiered, bypassed, why)
      call check((iand(step%flags, CKPT_LOCAL) == 0) .eqv. (missing == 1), 'the flag')
      call check(bypassed == missing .and. (index(why, 'absent') > 0 .eqv. missing == 1), 'the bypass')
      call ckpt_close(tiered, status)
    end do
  end subroutine

  subroutine history()
    type(ckpt_step), allocatable :: steps(:)
    type(ckpt_step) :: step
    type(ckpt_container) :: alone
    character(:), allocatable :: why
    integer(int64) :: n
    integer :: refused
    logical :: answer, stops
    type(ckpt_cost) :: cost
    do n = 1, 5
      call ckpt_begin(c, n, w, status, CKPT_CHECKPOINT + CKPT_OUTPUT, label='label')
      call ckpt_commit_async(w, status)
      call ckpt_wait(c, status)
    end do
    call ckpt_test(c, answer, status)
    call check(answer, 'nothing is pending')
    call ckpt_due(c, answer, stops, status)
    call check(status == CKPT_OK .and. .not. (answer .or. stops), 'nothing is due')
    call ckpt_last_cost(c, cost, status)
    call check(cost%number == 5 .and. cost%seconds > 0 .and. cost%total_seconds >= cost%seconds &
               .and. cost%bytes == 0, 'the last cost')
    call ckpt_truncate(c, 4_int64, status)
    call ckpt_drop(c, 1_int64, status)
    call ckpt_set_current(c, 3_int64, status)
    call ckpt_get_current(c, n, status)
    call ckpt_list_steps(c, steps, status)
    call check(n == 3 .and. size(steps) == 3 .and. all(steps%number == [2, 3, 4]), 'edits')
    call ckpt_find_step(c, 4_int64, step, status)
    call check(step%label == 'label' .and. step%writers == ranks .and. step%flags == 3, 'a step')

    call ckpt_restart(c, r, status)
    call ckpt_finish(r, status, valid=rank /= 0)
    call expect(CKPT_EREJECTED, 'finish')
    call ckpt_restart(c, r, status)
    call ckpt_reader_step(r, step)
    call ckpt_refused(c, refused, why)
    call check(step%number == 2 .and. refused == 1 .and. len(why) > 0, 'the fall-back')
    call ckpt_close(c, status)
    call expect(CKPT_EARG, 'close with a reader open')
    call finish()

    call ckpt_open_serial('run.ckpt', CKPT_READ, alone, status, options='io=posix')
    call ckpt_refresh(alone, status, answer)
    call check(status == CKPT_OK .and. answer, 'the writer is seen')
    call ckpt_close(alone, status)
    ! Rank 0 holds the lock, and must not close before the others have looked.
    call MPI_Barrier(MPI_COMM_WORLD, status)
  end subroutine

  subroutine put_assumed_size(a)
    real, target :: a(*)
    call ckpt_put_array(w, 'a', a)
  end subroutine

  ! The last rank alone errs, and does not look at the status.
  subroutine bad_puts()
    character(*), parameter :: causes(*) = [character(24) :: 'counts from 1', 'but start has 1', &
      'has rank 2', 'also needs shape', 'cannot be of type', 'not contiguous', 'size is unknown', &
      'is negative', 'limit of 8']
    real, target :: a(2, 2) = 0, nine(1, 1, 1, 1, 1, 1, 1, 1, 1) = 0
    integer(int64), parameter :: two(2) = 2
    integer :: i
    do i = 1, size(causes)
      call begin()
      select case (merge(i, 0, rank == ranks - 1))
      case (1); call ckpt_put_array(w, 'a', a, two, two - 2)
      case (2); call ckpt_put_array(w, 'a', a, two, two(1:1))
      case (3); call ckpt_put_array(w, 'a', a, two(1:1))
      case (4); call ckpt_put_array(w, 'a', a, start=two)
      case (5); call ckpt_put_array(w, 'a', a, type=CKPT_F64)
      case (6); call ckpt_put_file(w, 'a', a(1, :))
      case (7); call put_assumed_size(a)
      case (8); call ckpt_put_array(w, 'a', a, -two)
      case (9); call ckpt_put_array(w, 'a', nine)
      end select
      call ckpt_commit(w, status)
      call expect(merge(CKPT_ELIMIT, CKPT_EARG, i == 9), 'commit', trim(causes(i)))
    end do
    call ckpt_put_array(w, 'a', a, status=status)
    call expect(CKPT_EARG, 'a put after the commit')
    call ckpt_put_array(w, 'a', a, -two, status=status)
    call expect(CKPT_EARG, 'a bad put after the commit')
  end subroutine

  subroutine bad_gets()
    real, target :: a(2, 3) = 0, smaller(2, 2)
    real(real64), target :: wider(2, 3)
    character(2) :: short
    integer :: i
    call begin()
    if (rank == 0) call ckpt_put_array(w, 'a', a)
    call ckpt_put_attr(w, 'six', a)
    call ckpt_put_attr(w, 'word', 'long')
    call commit()
    do i = 1, 4
      call reopen()
      select case (merge(i, 0, rank == ranks - 1))
      case (1); call ckpt_get_array(r, 'a', smaller)
      case (2); call ckpt_get_array(r, 'a', wider)
      case (3); call ckpt_get_attr(r, 'six', smaller)
      case (4); call ckpt_get_attr(r, 'word', short)
      end select
      call ckpt_finish(r, status)
      call expect(CKPT_EMISMATCH, 'finish')
    end do
  end subroutine

end program
