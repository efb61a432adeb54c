import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.loading.sampling import AllRows, BatchPlan, RowsPerClass


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(8, 300), st.integers(8, 64), st.integers(1, 4))
def test_ranks_take_equally_many_batches_and_every_row_once(rows, step, world_size):
    plans = [BatchPlan(AllRows(rows, True), step, 0, rank, world_size) for rank in range(world_size)]
    assert {len(list(plan)) for plan in plans} == {len(plans[0])}
    batches = [batch for plan in plans for batch in plan]
    assert sorted(row for batch in batches for row in batch) == list(range(rows))
    assert min(map(len, batches)) >= 2


def test_the_order_follows_the_seed_and_the_epoch():
    def order(seed, epoch):
        return list(BatchPlan(AllRows(50, True), 10, seed, epoch=epoch))

    assert order(0, 1) == order(0, 1)
    assert order(0, 0) != order(0, 1) != order(1, 0)


def test_rows_per_class_are_drawn_afresh():
    labels = torch.tensor([0] * 50 + [2] * 3 + [3] * 20)
    order = RowsPerClass(labels, 10)
    assert labels[order(0)].bincount().tolist() == [10, 0, 3, 10]
    assert len(order) == len(order(0).unique()) == 23
    assert set(order(0).tolist()) != set(order(1).tolist())
