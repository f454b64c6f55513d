import torch as th

from sb3_lunar.common.tape import MAX_RECORDINGS, Tape


def test_python_runs_once_and_results_follow_inputs_and_state():
    weight, runs = th.tensor([2.0]), []

    def function(x):
        runs.append(x)
        return th.zeros(2).add_(x * weight + th.arange(2))

    tape = Tape(function, [weight], lambda: True)
    assert tape(th.ones(2)).tolist() == [2, 3]
    weight.fill_(10)
    assert tape(th.tensor([1.0, 2.0])).tolist() == [10, 21]
    assert len(runs) == 1


def test_state_that_moves_in_memory_is_followed():
    weight = th.tensor([2.0])
    tape = Tape(lambda x: x * weight, [weight], lambda: True)
    tape(th.ones(1))
    weight.data = th.tensor([5.0])
    assert tape(th.ones(1)) == 5


def test_random_numbers_are_drawn_anew_in_the_same_order():
    def function(x):
        return x + th.randn(3)

    results = []
    for each in (function, Tape(function, [], lambda: True)):
        th.manual_seed(0)
        results.append([each(th.zeros(3)).tolist() for _ in range(3)])
    assert results[0] == results[1]


def test_a_function_that_branches_on_a_value_is_not_taped():
    tape = Tape(lambda x: x * 2 if x.sum() > 0 else x * 3, [], lambda: True)
    assert [tape(th.tensor([x])).item() for x in (1.0, -1.0, 1.0)] == [2, -3, 2]


def test_a_dicts_tensors_are_matched_by_key():
    tape = Tape(lambda parts, x: parts["a"] - parts["b"] * x, [], lambda: True)
    assert tape({"a": th.tensor(5), "b": th.tensor(1)}, th.tensor(2)) == 3
    assert tape({"b": th.tensor(1), "a": th.tensor(9)}, th.tensor(1)) == 8


def test_any_number_of_shapes_works():
    tape = Tape(th.sum, [], lambda: True)
    sizes = [*range(1, MAX_RECORDINGS + 3)] * 2
    assert [tape(th.ones(size)).item() for size in sizes] == sizes
