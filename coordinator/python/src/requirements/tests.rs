use super::*;

/// Reads the first of the files.
fn read(files: &[(&str, &str)]) -> Result<Requirements> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    Requirements::read(&folder.path().join(files[0].0))
}

#[test]
fn includes_are_followed_and_comments_dropped() {
    let main = "\u{feff}# science\r\nscipy \\\r\n>=1 # why\r\n-r more.txt\r\n--constraint=pins.txt\r\n";
    let found = read(&[("r.txt", main), ("more.txt", "python-dateutil"), ("pins.txt", "numpy<2")]).unwrap();
    assert_eq!(found.packages, ["scipy >=1", "python-dateutil"]);
    assert_eq!(found.constraints, ["numpy<2"]);
}

#[test]
fn the_fingerprint_follows_content_alone() {
    let with = |main, more| read(&[("r.txt", main), ("more.txt", more)]).unwrap().fingerprint();
    assert_eq!(with("-r more.txt", "six"), with("six # here", ""));
    assert_ne!(with("-r more.txt", "six"), with("-r more.txt", "six==1.16"));
    assert_ne!(with("six", ""), with("six\npython==3.11", ""));
}

#[test]
fn a_line_outranks_the_version_file_which_outranks_the_default() {
    let version = |files: &[(&str, &str)]| read(files).unwrap().python.to_string();
    assert_eq!(version(&[("r.txt", "six")]), "3.12");
    assert_eq!(version(&[("r.txt", "six"), (".python-version", "3.10.4\n")]), "3.10.4");
    assert_eq!(version(&[("r.txt", "Python == 3.11.*"), (".python-version", "3.10")]), "3.11");
}

#[test]
fn what_cannot_be_shipped_is_refused_with_its_line() {
    for line in ["python>=3.9", "python==2.7", "python==3.10", "-e .", "./mine", "-r r.txt", "absent.whl"] {
        let error = read(&[("r.txt", &format!("python==3.11\n{line}"))]).unwrap_err();
        assert!(error.is::<gleaner_core::BadInput>() && error.to_string().contains("r.txt, line 2"), "{error}");
    }
}

#[test]
fn a_rebuilt_wheel_in_a_folder_of_links_changes_the_fingerprint() {
    let with =
        |wheel| read(&[("r.txt", "--find-links .\nmine"), ("mine-1-py3-none-any.whl", wheel)]).unwrap().fingerprint();
    assert_eq!(with("old"), with("old"));
    assert_ne!(with("old"), with("new"));
}
