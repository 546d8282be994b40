---@meta

---@class cudalua
local cuda = {}

---The ranks of a job: one process for each GPU. Every rank must make the same collective calls in the
---same order. They are queued on the current stream, as any work is.
---@class cudalua.Communicator
---@field rank integer This process's rank, from 0.
---@field size integer How many ranks there are.
local Communicator = {}

---Gives the communicator of the job that `mpirun`, `srun` or `torchrun` started, and makes this
---rank's GPU current. The first call waits for all the ranks. With no launcher there is one rank,
---which needs no NCCL.
---@param options? { timeout: number? } The seconds that a rank waits for the others; 300 at first.
---@return cudalua.Communicator
function cuda.world(options) end

---Joins a communicator on the current device, for a host that passes the id around itself.
---@param options { id: string, rank: integer, size: integer, timeout: number? }
---@return cudalua.Communicator
function cuda.communicator(options) end

---Gives a new id for `cuda.communicator`. One rank makes it, and all are given its 128 bytes.
---@return string
function cuda.communicator_id() end

---Gives this rank's even part of 1 to `n`. It is empty, with `last` below `first`, if there are more
---ranks than items.
---@param n integer
---@return integer first
---@return integer last
function Communicator:share(n) end

---How the ranks' elements are combined. A mean of integers is a float, and a sum of booleans a count.
---@alias cudalua.RankOperation "sum"|"prod"|"min"|"max"|"mean"

---Combines the ranks' arrays, element by element, and gives every rank the result. A number gives a
---number, for which it waits.
---@param a cudalua.Array|number|cudalua.Complex
---@param op? cudalua.RankOperation By default, "sum".
---@param options? { out: cudalua.Array? } `out` may be `a`.
---@return any
function Communicator:allreduce(a, op, options) end

---Combines the ranks' arrays, and gives each rank its equal part of the first axis.
---@param a cudalua.Array
---@param op? cudalua.RankOperation By default, "sum".
---@param options? { out: cudalua.Array? }
---@return cudalua.Array
function Communicator:reducescatter(a, op, options) end

---Joins the ranks' arrays, of one shape, along their first axis.
---@param a cudalua.Array
---@param options? { out: cudalua.Array? }
---@return cudalua.Array
function Communicator:allgather(a, options) end

---Splits the first axis into an equal part for each rank, and joins the parts that this rank gets.
---@param a cudalua.Array
---@param options? { out: cudalua.Array? }
---@return cudalua.Array
function Communicator:alltoall(a, options) end

---Overwrites the array with that of the root, and returns it. For a number, it gives the root's.
---@param a cudalua.Array|number|cudalua.Complex
---@param root? integer By default, 0.
---@return any
function Communicator:broadcast(a, root) end

---Sends an array to a rank, which must receive one of the same shape and dtype.
---@param a cudalua.Array
---@param rank integer
---@return cudalua.Array a
function Communicator:send(a, rank) end

---Overwrites the array with the next one that a rank sends.
---@param a cudalua.Array
---@param rank integer
---@return cudalua.Array a
function Communicator:receive(a, rank) end

---Calls `fn`, and when it returns starts its calls of this communicator together, so that none waits
---for another. In it, a call that has a result needs `out`.
---@param fn function
---@param ... any Its arguments.
function Communicator:group(fn, ...) end

---Waits until every rank has finished its queued work and called this.
function Communicator:barrier() end

---Waits for the queued work, and leaves the communicator.
function Communicator:free() end
