//! The opcodes that linked code has beyond the compiler's.
//!
//! A form stands for an instruction whose `c` is known, such as the sense of a test or the type of a constant, or
//! for an instruction and the one after it. Only the first one's opcode is replaced, so the second can still be
//! jumped to, or gone on from, on its own. Forms change nothing but speed, and are chosen for the idioms that all Lua
//! is made of.

use moonpen_compiler::{Instruction, Literal, Op};

pub const INTEGER: u8 = Literal::Integer as u8;
pub const FLOAT: u8 = Literal::Float as u8;

/// Gives the list of forms to a macro: each is a name, an operation with maybe its `c`, and maybe a second. The first
/// that fits is used.
macro_rules! with_forms {
    ($consumer:ident $($before:tt)*) => {
        $consumer! { $($before)*
            // Setting up calls and loops
            MoveMove = Move, Move;
            MoveCall = Move, Call;
            MoveCallUp = Move, CallUp;
            LoadLoad = Load, Load;
            LoadCall = Load, Call;
            LoadFor = Load, ForPrepare;
            MethodCall = Method, Call;
            MethodMove = Method, Move;
            UpFieldMove = GetUpField, Move;
            FieldMove = GetField, Move;
            FieldCall = GetField, Call;
            // Paths
            UpFieldField = GetUpField, GetField;
            FieldField = GetField, GetField;
            FieldIndex = GetField, GetIndex;
            IndexField = GetIndex, GetField;
            IndexIndex = GetIndex, GetIndex;
            UpIndexIndex = GetUpIndex, GetIndex;
            NextIndex = AddK(INTEGER), GetIndex;
            PreviousIndex = SubK(INTEGER), GetIndex;
            SumIndex = Add, GetIndex;
            // Testing what was read
            FieldUnless = GetField, JumpIf(0);
            FieldIf = GetField, JumpIf(1);
            FieldUnlessLess = GetField, JumpIfLt(0);
            FieldUnlessString = GetField, JumpIfEqString(0);
            IndexUnless = GetIndex, JumpIf(0);
            IndexIf = GetIndex, JumpIf(1);
            // Computing with what was read
            FieldAdd = GetField, Add;
            FieldSub = GetField, Sub;
            FieldMul = GetField, Mul;
            FieldIncrement = GetField, AddK(INTEGER);
            IndexAdd = GetIndex, Add;
            IndexMul = GetIndex, Mul;
            LengthIncrement = Length, AddK(INTEGER);
            MulAdd = Mul, Add;
            MulSub = Mul, Sub;
            MulMul = Mul, Mul;
            AddAdd = Add, Add;
            // Storing
            AddStore = Add, SetField;
            SubStore = Sub, SetField;
            IncrementStore = AddK(INTEGER), SetField;
            IncrementStoreIndex = AddK(INTEGER), SetIndex;
            CopyField = GetField, SetField;
            CopyIndex = GetIndex, SetIndex;
            StoreField = SetField, GetField;
            StoreStore = SetField, SetField;
            RecordInit = NewRecord, InitField;
            InitInit = InitField, InitField;
            // Ending a pass or a call
            AddPass = Add, ForLoop;
            StoreIndexPass = SetIndex, ForLoop;
            StoreConstantPass = SetIndexK, ForLoop;
            AddLoop = Add, Loop;
            IncrementLoop = AddK(INTEGER), Loop;
            LoadReturn = Load, Return1;
            FieldReturn = GetField, Return1;
            AddReturn = Add, Return1;
            StoreReturn = SetField, Return0;

            AddInteger = AddK(INTEGER);
            SubInteger = SubK(INTEGER);
            MulInteger = MulK(INTEGER);
            MulFloat = MulK(FLOAT);
            ModInteger = ModK(INTEGER);
            FloorDivInteger = FloorDivK(INTEGER);
            FloatMul = KMul(FLOAT);
            If = JumpIf(1);
            Unless = JumpIf(0);
            IfIs = JumpIfIs(1);
            UnlessIs = JumpIfIs(0);
            IfEq = JumpIfEq(1);
            UnlessEq = JumpIfEq(0);
            IfEqI = JumpIfEqI(1);
            UnlessEqI = JumpIfEqI(0);
            IfEqString = JumpIfEqString(1);
            UnlessEqString = JumpIfEqString(0);
            UnlessLt = JumpIfLt(0);
            UnlessLe = JumpIfLe(0);
            UnlessLtI = JumpIfLtI(0);
            UnlessLeI = JumpIfLeI(0);
            UnlessGtI = JumpIfGtI(0);
            UnlessGeI = JumpIfGeI(0);
        }
    };
}
pub(crate) use with_forms;

macro_rules! define {
    ($($name:ident = $first:ident $(($first_c:tt))? $(, $second:ident $(($second_c:tt))?)?;)+) => {
        enum Order { $($name,)+ }

        /// The opcode of each form.
        #[expect(non_upper_case_globals, reason = "they stand beside the compiler's opcodes")]
        pub mod form {
            $(pub const $name: u8 = (super::Op::ALL.len() + super::Order::$name as usize) as u8;)+
        }

        /// The opcode for the first of these instructions.
        pub(super) fn choose(code: &[Instruction]) -> u8 {
            match code {
                $([
                    Instruction { op: Op::$first, $(c: $first_c,)? .. },
                    $(Instruction { op: Op::$second, $(c: $second_c,)? .. },)?
                    ..
                ] => form::$name,)+
                _ => code[0].op as u8,
            }
        }

        const FIRSTS: &[Op] = &[$(Op::$first,)+];
    };
}
with_forms!(define);

/// The operation of the instruction that has this opcode.
#[inline]
pub(super) fn operation(opcode: u8) -> Op {
    static OPERATIONS: [Op; 256] = {
        let mut operations = [Op::Move; 256];
        let (own, rest) = operations.split_at_mut(Op::ALL.len());
        own.copy_from_slice(Op::ALL);
        rest.split_at_mut(FIRSTS.len()).0.copy_from_slice(FIRSTS);
        operations
    };
    OPERATIONS[usize::from(opcode)]
}
