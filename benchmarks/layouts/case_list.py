"""A set of cases that functions join through a decorator."""

from functools import partial


class CaseList(list):
    def called_with(self, *rows):
        """Adds a case for each row of arguments, labelled with their names."""

        def register(function):
            for row in rows:
                label = ", ".join(map("{} {}".format, function.__code__.co_varnames, row))
                self.append((f"{function.__name__}: {label}", partial(function, *row)))
            return function

        return register
