! Rows by id, a refined level and movers, on run.ckpt. The argument is write, read or mistakes.

! Stands for a device, whose element i holds `first` + i.
module device
  use, intrinsic :: iso_c_binding
  use ckpt
  implicit none
  integer(c_int64_t) :: taken = 0
contains
  integer(c_int) function fill(context, offset, size, bytes) bind(C)
    type(c_ptr), value :: context, bytes
    integer(c_int64_t), value :: offset
    integer(c_size_t), value :: size
    integer(c_int64_t), pointer :: first, values(:)
    integer(c_int64_t) :: i
    call c_f_pointer(context, first)
    call c_f_pointer(bytes, values, [size/8])
    values = [(first + offset/8 + i, i=1, size/8)]
    fill = CKPT_OK
  end function

  integer(c_int) function take(context, offset, size, bytes) bind(C)
    type(c_ptr), value :: context, bytes
    integer(c_int64_t), value :: offset
    integer(c_size_t), value :: size
    integer(c_int64_t), pointer :: values(:)
    integer(c_int64_t) :: i
    call c_f_pointer(bytes, values, [size/8])
    taken = taken + size/8
    take = merge(CKPT_OK, CKPT_EMISMATCH, &
                 .not. c_associated(context) .and. all(values == [(offset/8 + i, i=1, size/8)]))
  end function
end module

program mesh_worker
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use checks
  use device
  implicit none

  integer(int64), parameter :: cells = 12, side = 2_int64**31
  character(32) :: scenario
  integer :: status
  type(ckpt_container) :: c
  type(ckpt_writer) :: w
  type(ckpt_reader) :: r

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, scenario)
  call ckpt_open(MPI_COMM_WORLD, 'run.ckpt', CKPT_APPEND, c, status)
  call check(status == CKPT_OK, 'open')
  select case (scenario)
  case ('write'); call write_step()
  case ('read'); call read_step()
  case ('mistakes'); call mistakes()
  case default; error stop 'no such scenario'
  end select
  call ckpt_close(c, status)
  call check(status == CKPT_OK, 'close')
  call MPI_Finalize()

contains

  ! Cell `id` has mod(id, 4) vertices.
  subroutine list_vertices(ids, offsets, vertices)
    integer(int64), intent(in) :: ids(:)
    integer(int64), allocatable, intent(out) :: offsets(:)
    integer(int32), allocatable, intent(out) :: vertices(:)
    integer :: i, k
    offsets = [(1 + sum(mod(ids(:i), 4_int64)), i=0, size(ids))]
    vertices = [((int(10*ids(i)) + k, k=1, int(mod(ids(i), 4_int64))), i=1, size(ids))]
  end subroutine

  subroutine write_step()
    integer(int64), allocatable, target :: ids(:), offsets(:)
    integer(int32), allocatable, target :: vertices(:)
    real(real64), target :: velocity(2, 5)
    logical(c_bool), target :: even(4)
    character(3), target :: names(4)
    real(real32), target :: patch(2, 3, 1)
    integer(int64), target :: first
    integer(int64) :: i
    allocate (ids, source=[(i, i=cells - rank, 1, -3)])
    velocity(1, :4) = real(ids, real64)
    velocity(2, :4) = -velocity(1, :4)
    even = mod(ids, 2_int64) == 0
    write (names, '(i3)') ids
    call list_vertices(ids, offsets, vertices)
    patch = real(rank + 1)
    first = 10*rank
    call ckpt_begin(c, 1_int64, w, status)
    call ckpt_put_rows(w, 'velocity', velocity(:, :4), cells, ids)
    call ckpt_put_rows(w, 'even', even, cells, ids, type=CKPT_BOOL)
    call ckpt_put_rows(w, 'names', names, cells, ids, type=CKPT_TEXT)
    call ckpt_put_ragged(w, 'vertices', offsets, vertices, cells, ids)
    call ckpt_put_array(w, 'level', patch, [side, side, side], &
                        [1_int64, 1_int64, 1 + rank*(side/2 - 1)], flags=CKPT_UNTILED)
    call ckpt_put_array_from(w, 'moved', CKPT_I64, [5_int64, 2_int64], fill, c_loc(first), &
                             [5_int64, 6_int64], [1_int64, 1_int64 + 2*rank])
    call ckpt_commit(w, status)
    call check(status == CKPT_OK, 'commit')
  end subroutine

  subroutine read_step()
    integer(int64) :: ids(4)
    integer(int64), target :: offsets(5)
    integer(int64), allocatable :: expected_offsets(:)
    integer(int32), allocatable, target :: vertices(:), expected(:)
    real(real32), target :: velocity(2, 4), patch(2, 3, 1)
    logical, target :: even(4)
    character(3), target :: names(4)
    type(ckpt_box), allocatable :: blocks(:)
    ids = [cells, 3_int64, 1_int64 + rank, 3_int64]
    call ckpt_restart(c, r, status)
    call ckpt_get_rows(r, 'velocity', velocity, ids, flags=CKPT_CONVERT)
    call ckpt_get_rows(r, 'even', even, ids)
    call ckpt_get_rows(r, 'names', names, ids)
    call ckpt_get_rows(r, 'new', velocity, ids, flags=CKPT_OPTIONAL, status=status)
    call check(status == CKPT_ENOENT, 'an absent array')
    call ckpt_get_ragged(r, 'vertices', offsets, ids=ids)
    call ckpt_fetch(r, status)
    call check(status == CKPT_OK, 'fetch')
    allocate (vertices(offsets(5) - 1))
    call ckpt_get_ragged(r, 'vertices', offsets, vertices, ids)
    call ckpt_array_blocks(r, 'level', blocks)
    call check(size(blocks) == 3, 'all blocks')
    call ckpt_array_blocks(r, 'level', blocks, &
                           ckpt_box([-1_int64, 3_int64, side - 1], [3_int64, 3_int64, 5_int64]))
    call check(size(blocks) == 1, 'the blocks within a box')
    call check(all(blocks(1)%start == [1_int64, 1_int64, side - 1]) .and. &
               all(blocks(1)%count == [2, 3, 1]), 'the last block')
    call ckpt_get_array(r, 'level', patch, start=blocks(1)%start)
    call ckpt_get_array_to(r, 'moved', CKPT_I64, [5_int64, 6_int64], take)
    call ckpt_finish(r, status)
    call check(status == CKPT_OK, 'finish')
    call list_vertices(ids, expected_offsets, expected)
    call check(all(nint(velocity(1, :)) == ids .and. nint(velocity(2, :)) == -ids), 'velocity')
    call check(all(even .eqv. mod(ids, 2_int64) == 0), 'even')
    call check(names(1) == ' 12' .and. names(4) == '  3', 'names')
    call check(all(offsets == expected_offsets) .and. all(vertices == expected), 'vertices')
    call check(all(nint(patch) == 3) .and. taken == 30, 'the patch and the mover')
  end subroutine

  subroutine mistakes()
    character(*), parameter :: causes(*) = [character(24) :: 'id 0, at index 2', 'id 2 is missing', &
      'last dimension has 2', 'not contiguous', 'one offset more', 'only 2 values', &
      'total is negative', 'count(1) is negative']
    real, target :: a(2, 2) = 0
    integer(int64), target :: ids(2) = [1, 0], offsets(2) = [1, 4]
    integer :: i
    do i = 1, size(causes)
      call ckpt_begin(c, 2_int64, w, status)
      select case (merge(i, 0, rank == ranks - 1))
      case (1); call ckpt_put_rows(w, 'a', a, 2_int64, ids)
      case (2); call ckpt_put_rows(w, 'a', a(:, :1), 2_int64, ids(:1))
      case (3); call ckpt_put_rows(w, 'a', a, 2_int64, ids(:1))
      case (4); call ckpt_put_rows(w, 'a', a(1, :), 2_int64, ids)
      case (5); call ckpt_put_ragged(w, 'a', offsets, a(:, 1), 2_int64, ids)
      case (6); call ckpt_put_ragged(w, 'a', offsets, a(:, 1), 1_int64, ids(:1))
      case (7); call ckpt_put_rows(w, 'a', a, -2_int64, ids)
      case (8); call ckpt_put_array_from(w, 'a', CKPT_I64, -ids, fill)
      end select
      call ckpt_commit(w, status)
      call check(status == merge(CKPT_ETILING, CKPT_EARG, i <= 2), trim(causes(i)))
      call check(index(ckpt_last_error(), trim(causes(i))) > 0, trim(causes(i)))
    end do
  end subroutine

end program
