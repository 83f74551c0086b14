//! `nearbank exec` with tensors, and on several devices.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::Desk;

fn file_of(tensors: &[(&str, &[usize], &[f32])]) -> Vec<u8> {
    let bytes = Vec::from_iter(
        tensors.iter().map(|tensor| Vec::from_iter(tensor.2.iter().flat_map(|value| value.to_le_bytes()))),
    );
    let views = tensors
        .iter()
        .zip(&bytes)
        .map(|(tensor, bytes)| (tensor.0, TensorView::new(Dtype::F32, tensor.1.into(), bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

fn saved(desk: &Desk, name: &str) -> Vec<f32> {
    let file = std::fs::read(desk.path("out.st")).unwrap();
    let tensor = SafeTensors::deserialize(&file).unwrap().tensor(name).unwrap();
    tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn a_matrix_and_a_vector_from_a_file_give_their_product() {
    let (desk, matrix) = (Desk::new(), Vec::from_iter((0..2 * 16 * 20).map(|index| (index * 7 % 11 - 5) as f32)));
    let vector = Vec::from_iter((0..20).map(|index| (index % 3) as f32));
    desk.write("in.st", file_of(&[("banks.5", &[2, 16, 20], &matrix), ("input", &[20], &vector)]));
    desk.write("a.asm", "WR_HOST 2 0\nWR_GB 3 2 0 0\nMAC_ABK 3 2 5 0 0 fresh\nRD_MAC 3 8 0\nRD_HOST 2 8");
    desk.text(&["exec", "a.asm", "--channels", "2", "--tensors", "in.st", "--save", "out.st"]);
    let expected =
        matrix.chunks(20).map(|row| row.iter().zip(&vector).map(|(weight, value)| weight * value).sum::<f32>());
    assert_eq!(saved(&desk, "output"), Vec::from_iter(expected));
}

#[test]
fn programs_for_several_devices_run_at_once() {
    let desk = Desk::new();
    desk.write("in.st", file_of(&[("input", &[1], &[2.0]), ("device1.bank.0.3.7", &[2], &[5.0, 1.0])]));
    desk.write("a.asm", "WR_HOST 1 0\nSEND_CXL 1 0 4");
    desk.write("b.asm", "RD_SBK 0 1 3 7 0 0\nRECV_CXL 1 4\nACC 1 0 4\nRD_HOST 1 0");
    for fabric in ["switch", "torus:2x1x1"] {
        let flags = ["--channels", "1", "--tensors", "in.st", "--save", "out.st", "--fabric", fabric];
        let report = desk.json(&[&["exec", "a.asm", "b.asm"], &flags[..]].concat());
        assert!(saved(&desk, "output").is_empty() && saved(&desk, "device1.output")[..3] == [7.0, 1.0, 0.0]);
        assert_eq!(report["programs"][1]["output"][0][0], 7.0);
    }
    desk.assert_refused(&["exec", "b.asm", "b.asm", "--channels", "1"], "line 2");
    desk.assert_refused(&["exec", "b.asm", "--fabric", "switch"], "--fabric joins several devices");
}

#[test]
fn a_tensor_without_a_place_is_refused_and_no_input_is_replaced() {
    let (desk, run) = (Desk::new(), ["exec", "a.asm", "--channels", "2", "--dram-rows", "4", "--tensors", "in.st"]);
    desk.write("a.asm", "RD_HOST 1 0");
    for (name, shape, words) in [
        ("weights", &[1][..], "name it input"),
        ("bank.2.0.0", &[1], "channel from 0 to 1"),
        ("bank.0.0.3", &[1025], "past the last row"),
        ("banks.0", &[3, 1, 1], "its shape is [3, 1, 1]"),
        ("device1.input", &[1], "device from 0 to 0"),
        ("input", &[0], "no values"),
        ("input", &[1], "WR_HOST takes only 0"),
    ] {
        desk.write("in.st", file_of(&[(name, shape, &vec![1.0; shape.iter().product()])]));
        desk.assert_refused(&run, words);
    }
    desk.write("in.st", file_of(&[("bank.0.0.0", &[1], &[1.0])]));
    desk.assert_refused(&[&run[..], &["--save", "in.st"]].concat(), "in.st");
    desk.write("in.st", "not tensors");
    desk.assert_refused(&run, "not a whole safetensors file");
}
