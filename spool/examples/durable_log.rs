//! Spills a leaf to a scratch folder, then keeps a counter across a crash with a journal.
//!
//! `cargo run -p sessile-spool --example durable_log`

use sessile_ownership::codec::{Decoder, Encoder};
use sessile_ownership::{Budget, Cache, Error, Wait};
use sessile_spool::{Access, Continuity, Disk, Journal, Record, Recovery, Scratch, Workers};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let parent = tempfile::tempdir()?;
    let budget = Budget::default();
    let _workers = Workers::start(&budget)?;
    let disk = Disk::new(&budget);

    let scratch = Scratch::create(&disk, parent.path())?;
    let leaf = scratch.space().leaf(b"out of memory's way", Wait::Yes)?;
    scratch.space().persist(std::slice::from_ref(&leaf))?;
    println!("spilled and read back: {}", str::from_utf8(&leaf.leaf(Cache::Skip)?)?);
    leaf.release();

    let folder = parent.path().join("counter");
    let (journal, space) = Journal::create(&disk, &folder)?;
    journal.checkpoint(&space, &[100], Continuity::Unjournaled)?;
    for step in 1..=3_u8 {
        let mut record = Record::default();
        record.payload().int(step);
        journal.append(&mut record)?;
    }
    journal.sync()?;
    drop(journal);

    let recovery = Recovery::open(&disk, &folder, Access::Read)?;
    let mut total: u64 = recovery.state(|input| input.int())?;
    recovery.replay(|payload, _| {
        Ok::<_, Error>(Decoder(payload).int::<u64>().map(|step| total += step))
    })?;
    println!("recovered: {total}");
    Ok(())
}
