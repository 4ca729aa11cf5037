"""What the providers refuse."""


def first_broken(request):
    return None
