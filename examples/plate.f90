! Heat in a square plate whose edge is held at 1, with the columns split among the ranks.
! Each run resumes from plate.ckpt, on any number of ranks, and takes ten more steps.
program plate
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use mpi_f08
  use ckpt
  implicit none

  integer(int64), parameter :: rows = 40, columns = 30
  real(real64), allocatable, target :: u(:, :)
  integer(int64) :: step, first, last
  integer :: rank, ranks, status, i
  type(ckpt_container) :: c

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks > columns) error stop 'plate: more ranks than columns'
  first = columns*rank/ranks + 1
  last = columns*(rank + 1)/ranks
  allocate (u(0:rows + 1, first - 1:last + 1), source=1.0_real64) ! with ghost cells
  u(1:rows, first:last) = 0
  step = 0

  call ckpt_open(MPI_COMM_WORLD, 'plate.ckpt', CKPT_APPEND, c, status, options='keep=2')
  call check(status)
  call load()
  do i = 1, 10
    call advance()
  end do
  call save()
  call ckpt_close(c, status)
  call check(status)

  if (rank == 0) print '(a, i0, a, es23.16)', 'step ', step, ': u(1,1) =', u(1, 1)
  deallocate (u)
  call MPI_Finalize()

contains

  subroutine save()
    type(ckpt_writer) :: w
    call ckpt_begin(c, step, w, status, flags=CKPT_CHECKPOINT + CKPT_REPLACE)
    call check(status)
    call ckpt_put_array(w, 'u', u(1:rows, first:last), &
                        shape=[rows, columns], start=[1_int64, first])
    call ckpt_put_attr(w, 'unit', 'K', owner='u')
    call ckpt_commit(w, status)
    call check(status)
  end subroutine

  subroutine load()
    type(ckpt_reader) :: r
    type(ckpt_step) :: offered
    do
      call ckpt_restart(c, r, status)
      if (status == CKPT_ENOENT) return ! the first start
      call check(status)
      call ckpt_reader_step(r, offered)
      step = offered%number
      call ckpt_get_array(r, 'u', u(1:rows, first:last), &
                          shape=[rows, columns], start=[1_int64, first])
      call ckpt_finish(r, status)
      if (status == CKPT_OK) return
    end do
  end subroutine

  subroutine advance()
    integer :: left, right
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call pass_column(first, left, last + 1, right)
    call pass_column(last, right, first - 1, left)
    u(1:rows, first:last) = ((u(0:rows - 1, first:last) + u(2:rows + 1, first:last)) + &
                             (u(1:rows, first - 1:last - 1) + u(1:rows, first + 1:last + 1)))/4
    step = step + 1
  end subroutine

  subroutine pass_column(sent, to, received, from)
    integer(int64), intent(in) :: sent, received
    integer, intent(in) :: to, from
    call MPI_Sendrecv(u(1:rows, sent), int(rows), MPI_DOUBLE_PRECISION, to, 0, &
                      u(1:rows, received), int(rows), MPI_DOUBLE_PRECISION, from, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine check(result)
    integer, intent(in) :: result
    if (result == CKPT_OK) return
    write (error_unit, '(2a)') 'plate: ', ckpt_last_error()
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
