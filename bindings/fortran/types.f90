! The constants and types of the Fortran module, and their conversion from C's.
! The constants and the c_* types mirror ckpt.h, which documents them.
module ckpt_types
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(C)
    enumerator :: CKPT_OK = 0, CKPT_ENOENT, CKPT_EEXIST, CKPT_EARG, CKPT_EMISMATCH, CKPT_ETILING
    enumerator :: CKPT_ECORRUPT, CKPT_EVERSION, CKPT_ESTALE, CKPT_EBUSY, CKPT_EREJECTED
    enumerator :: CKPT_ELIMIT, CKPT_ENOSPC, CKPT_EIO, CKPT_ENOMEM

    enumerator :: CKPT_READ = 0, CKPT_CREATE, CKPT_OVERWRITE, CKPT_APPEND

    enumerator :: CKPT_I8 = 1, CKPT_I16, CKPT_I32, CKPT_I64, CKPT_U8, CKPT_U16, CKPT_U32, CKPT_U64
    enumerator :: CKPT_F32, CKPT_F64, CKPT_C64, CKPT_C128, CKPT_TEXT, CKPT_F16, CKPT_BF16
    enumerator :: CKPT_BOOL

    enumerator :: CKPT_CHECKPOINT = 1, CKPT_OUTPUT = 2, CKPT_FAILED = 4, CKPT_REPLACE = 8
    enumerator :: CKPT_LOCAL = 16, CKPT_PINNED = 32
    enumerator :: CKPT_COPY = 1, CKPT_SHARED = 2, CKPT_JOINED = 4, CKPT_UNTILED = 8
    enumerator :: CKPT_CONVERT = 16, CKPT_OPTIONAL = 32
    enumerator :: CKPT_MAX_DIMS = 8
  end enum

  type, bind(C) :: ckpt_container
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(C) :: ckpt_writer
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(C) :: ckpt_reader
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: ckpt_step
    integer(c_int64_t) :: number = 0, serial = 0, entries = 0, bytes = 0, stored_bytes = 0
    integer(c_int64_t) :: time_ns = 0
    integer :: flags = 0, writers = 0
    character(:), allocatable :: label
  end type

  type, bind(C) :: ckpt_cost
    integer(c_int64_t) :: number = 0
    real(c_double) :: seconds = 0, total_seconds = 0
    integer(c_int64_t) :: bytes = 0, stored_bytes = 0
  end type

  type :: ckpt_entry
    character(:), allocatable :: name
    logical :: is_array = .false., shared = .false., untiled = .false.
    integer :: writer = -1, type = 0
    integer(c_int64_t) :: size = 0
    integer(c_int64_t), allocatable :: shape(:) ! in Fortran's order
  end type

  type :: ckpt_attr
    character(:), allocatable :: key
    integer :: type = 0
    integer(c_int64_t) :: count = 0
  end type

  type :: ckpt_box
    integer(c_int64_t), allocatable :: start(:), count(:) ! in Fortran's order, from 1
  end type

  type, bind(C) :: c_step
    integer(c_int64_t) :: number, serial
    type(c_ptr) :: label
    integer(c_int) :: flags, writers
    integer(c_int64_t) :: entries, bytes, time_ns, stored_bytes
  end type

  type, bind(C) :: c_entry
    type(c_ptr) :: name
    logical(c_bool) :: is_array, shared
    integer(c_int) :: writer
    integer(c_int64_t) :: size
    integer(c_int) :: type, ndims
    integer(c_int64_t) :: shape(CKPT_MAX_DIMS)
    logical(c_bool) :: untiled
  end type

  type, bind(C) :: c_attr
    type(c_ptr) :: key
    integer(c_int) :: type
    integer(c_size_t) :: count
  end type

  type, bind(C) :: c_box
    integer(c_int) :: ndims
    integer(c_int64_t), dimension(CKPT_MAX_DIMS) :: shape, start, count, stride
  end type

  ! A list as a C call gives it. It stays empty if the call fails.
  type :: c_array
    type(c_ptr) :: items = c_null_ptr
    integer(c_size_t) :: count = 0
  end type

  interface convert
    module procedure convert_step, convert_entry, convert_attr, convert_box
  end interface

  interface convert_all
    module procedure convert_steps, convert_entries, convert_attrs, convert_boxes
  end interface

contains

  ! Trailing blanks are padding, as in OPEN. An absent string is an empty one.
  function to_c(string)
    character(*), intent(in), optional :: string
    character(:, c_char), allocatable :: to_c
    to_c = c_null_char
    if (present(string)) to_c = trim(string)//c_null_char
  end function

  function from_c(address) result(string)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: string
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(address) bind(C)
        import
        type(c_ptr), value :: address
      end function
    end interface
    string = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    if (size(letters) > 0) string = transfer(letters, repeat(' ', size(letters)))
  end function

  impure elemental subroutine convert_step(from, to)
    type(c_step), intent(in) :: from
    type(ckpt_step), intent(out) :: to
    to = ckpt_step(from%number, from%serial, from%entries, from%bytes, from%stored_bytes, &
                   from%time_ns, from%flags, from%writers)
    to%label = from_c(from%label)
  end subroutine

  impure elemental subroutine convert_entry(from, to)
    type(c_entry), intent(in) :: from
    type(ckpt_entry), intent(out) :: to
    to%name = from_c(from%name)
    to%is_array = from%is_array
    to%shared = from%shared
    to%untiled = from%untiled
    to%writer = from%writer
    to%type = from%type
    to%size = from%size
    to%shape = from%shape(from%ndims:1:-1)
  end subroutine

  impure elemental subroutine convert_attr(from, to)
    type(c_attr), intent(in) :: from
    type(ckpt_attr), intent(out) :: to
    to%key = from_c(from%key)
    to%type = from%type
    to%count = from%count
  end subroutine

  elemental subroutine convert_box(from, to)
    type(c_box), intent(in) :: from
    type(ckpt_box), intent(out) :: to
    to%start = from%start(from%ndims:1:-1) + 1
    to%count = from%count(from%ndims:1:-1)
  end subroutine

  ! A box whose start and count differ in size gets dimensions that the library refuses.
  type(c_box) function box_to_c(from) result(to)
    type(ckpt_box), intent(in) :: from
    to = c_box(-1, 0, 0, 0, 0)
    if (.not. (allocated(from%start) .and. allocated(from%count))) return
    if (size(from%start) == size(from%count)) to%ndims = size(from%start)
    if (to%ndims < 0 .or. to%ndims > CKPT_MAX_DIMS) return
    to%start(to%ndims:1:-1) = from%start - 1
    to%count(to%ndims:1:-1) = max(from%count, 0_c_int64_t)
  end function

  subroutine convert_steps(from, to)
    type(c_array), intent(in) :: from
    type(ckpt_step), allocatable, intent(out) :: to(:)
    type(c_step), pointer :: items(:)
    allocate (to(from%count))
    call c_f_pointer(from%items, items, [from%count])
    call convert(items, to)
  end subroutine

  subroutine convert_entries(from, to)
    type(c_array), intent(in) :: from
    type(ckpt_entry), allocatable, intent(out) :: to(:)
    type(c_entry), pointer :: items(:)
    allocate (to(from%count))
    call c_f_pointer(from%items, items, [from%count])
    call convert(items, to)
  end subroutine

  subroutine convert_attrs(from, to)
    type(c_array), intent(in) :: from
    type(ckpt_attr), allocatable, intent(out) :: to(:)
    type(c_attr), pointer :: items(:)
    allocate (to(from%count))
    call c_f_pointer(from%items, items, [from%count])
    call convert(items, to)
  end subroutine

  subroutine convert_boxes(from, to)
    type(c_array), intent(in) :: from
    type(ckpt_box), allocatable, intent(out) :: to(:)
    type(c_box), pointer :: items(:)
    allocate (to(from%count))
    call c_f_pointer(from%items, items, [from%count])
    call convert(items, to)
  end subroutine

end module
