"""Has one `Framework` subclass for each training framework. `choose.FRAMEWORKS` finds it by name."""
