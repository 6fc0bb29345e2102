use super::Behaviour::Constant;

fingerprint! { "ROMA" "Roman numerals":
    b'C' "Push 100" () -> (100) => Constant(100);
    b'D' "Push 500" () -> (500) => Constant(500);
    b'I' "Push 1" () -> (1) => Constant(1);
    b'L' "Push 50" () -> (50) => Constant(50);
    b'M' "Push 1000" () -> (1000) => Constant(1000);
    b'V' "Push 5" () -> (5) => Constant(5);
    b'X' "Push 10" () -> (10) => Constant(10);
}
