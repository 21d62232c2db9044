"""How each framework's processes start and find each other. A framework knows no other."""
