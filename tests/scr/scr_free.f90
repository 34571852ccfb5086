! Every Fortran call. The first run writes, and a second, on any number of ranks, reads.
program scr_free
  use mpi
  implicit none
  include 'scrf.h'
  character(len=SCR_MAX_FILENAME) :: name, path
  integer :: rank, ranks, flag, ierr

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call check_strings()
  call scr_init(ierr)
  call check(ierr == SCR_SUCCESS, 'init')
  name = 'untouched'
  call scr_have_restart(flag, name, ierr)
  if (flag == 0) then
    call check(name == 'untouched', 'no offer leaves the name')
    call write_datasets()
  else
    call read_datasets()
  end if
  call scr_finalize(ierr)
  call check(ierr == SCR_SUCCESS, 'finalize')
  if (rank == 0) print '(a,i0)', 'offered ', flag
  call MPI_Finalize(ierr)

contains

  subroutine check(holds, claim)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: claim
    if (holds) return
    print '(a,i0,2a)', 'rank ', rank, ': ', claim
    error stop 1
  end subroutine

  subroutine check_strings()
    character(len=4) :: short
    name = 'SCR_CHECKPOINT_INTERVAL=2'
    path = 'untouched'
    call scr_config(name, path, ierr)
    call check(ierr == 1 .and. path == 'untouched', 'a set gives 1 and leaves the value')
    call scr_config('SCR_CHECKPOINT_INTERVAL', path, ierr)
    call check(ierr == SCR_SUCCESS .and. path == '2', 'a query is padded with blanks')
    call scr_route_file('abcd  ', short, ierr)
    call check(ierr == SCR_SUCCESS .and. short == 'abcd', 'trailing blanks are lost')
    call scr_route_file('vwxyz', short, ierr)
    call check(ierr == 1 .and. short == 'vwxy', 'a short string is cut')
    call scr_route_file('  ', short, ierr)
    call check(ierr == 1 .and. short == 'vwxy', 'a blank name is refused')
  end subroutine

  function content(writer, version)
    integer, intent(in) :: writer, version
    integer :: content(1000), i
    content = [(i * (writer + 1) + version, i = 1, 1000)]
  end function

  function file_of(writer, version)
    integer, intent(in) :: writer, version
    character(len=64) :: file_of
    write (file_of, '(a,i0,a,i0)') 'v', version, '/rank_', writer
  end function

  subroutine put(version)
    integer, intent(in) :: version
    call scr_route_file(file_of(rank, version), path, ierr)
    open (10, file=path, access='stream', status='new')
    write (10) content(rank, version)
    close (10)
  end subroutine

  subroutine expect(file, writer, version)
    character(len=*), intent(in) :: file
    integer, intent(in) :: writer, version
    integer :: found(1000)
    call scr_route_file(file, path, ierr)
    call check(ierr == SCR_SUCCESS, 'a file routes')
    open (10, file=path, access='stream', status='old', action='read')
    read (10) found
    close (10)
    call check(all(found == content(writer, version)), 'the bytes come back')
  end subroutine

  subroutine write_datasets()
    integer :: version, due
    do version = 1, 4
      call scr_need_checkpoint(due, ierr)
      call check(due == 1 - mod(version, 2), 'every second call is due')
      if (mod(version, 2) == 1) then
        call scr_start_checkpoint(ierr)
        call put(version)
        call scr_complete_checkpoint(1, ierr)
      else
        write (name, '(a,i0)') 'both ', version
        call scr_start_output(name, SCR_FLAG_CHECKPOINT + SCR_FLAG_OUTPUT, ierr)
        call put(version)
        call scr_complete_output(1, ierr)
      end if
      call check(ierr == SCR_SUCCESS, 'a dataset is stored')
    end do
    call scr_start_output('invalid', SCR_FLAG_NONE, ierr)
    call scr_complete_output(merge(0, 1, rank == 0), ierr)
    call check(ierr == 1, 'one rank fails a dataset for all')
    call scr_should_exit(due, ierr)
    call check(due == 0 .and. ierr == SCR_SUCCESS, 'nothing halts')
  end subroutine

  subroutine read_offer(expected, version, valid)
    character(len=*), intent(in) :: expected
    integer, intent(in) :: version, valid
    integer :: writers, files, all_files, writer, i
    call scr_have_restart(flag, name, ierr)
    call check(flag == 1 .and. name == expected, 'the offer is ' // expected)
    call scr_start_restart(name, ierr)
    call check(name == expected, 'the restart is ' // expected)
    call scr_restart_ranks(writers, ierr)
    call scr_restart_file_count(files, ierr)
    call MPI_Allreduce(files, all_files, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call check(all_files == writers, 'the shares hold every file')
    do i = 1, files
      call scr_restart_file(i, name, writer, ierr)
      call check(writer * ranks / writers == rank, 'a share follows the writers')
      call expect(name, writer, version)
    end do
    call scr_bcast_file('unknown', ierr)
    call check(ierr == 1, 'an unknown broadcast fails')
    call scr_bcast_file(file_of(0, version), ierr)
    call check(ierr == SCR_SUCCESS, 'a broadcast succeeds')
    call expect('rank_0', 0, version)
    call scr_complete_restart(valid, ierr)
    call check(ierr == 1 - valid, 'the restart ends as asked')
  end subroutine

  subroutine read_datasets()
    call read_offer('both 4', 4, 0)
    call read_offer('scr.dataset.3', 3, 1)
    call scr_drop('scr.dataset.3 ', ierr)
    call expect(file_of(1, 3), 1, 3)
    call scr_delete('both 2 ', ierr)
    call read_offer('scr.dataset.1', 1, 1)
    call scr_current('both 4 ', ierr)
    call read_offer('both 4', 4, 1)
  end subroutine

end program
